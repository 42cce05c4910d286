#include "text/chat/request_members.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/fail.hpp"
#include "text/chat/printing.hpp"

namespace ingot::chat {
namespace {

/// Labels, and how a server is to deliver the reply.
constexpr auto members_without_effect = std::to_array<std::string_view>(
    {"id", "messages", "metadata", "model", "service_tier", "store", "stream", "stream_options", "user"});

/// The one value of each that asks for nothing. For any other member, those are the values that Python calls false.
constexpr auto idle_values = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"n", "1"},
    {"parallel_tool_calls", "true"},
    {"response_format", R"({"type": "text"})"},
    {"tool_choice", R"("auto")"},
});

/// Of the members that are off by default. `"enable_thinking": false`, say, is not.
constexpr auto members_that_start_off =
    std::to_array<std::string_view>({"chat_template", "continue_final_message", "documents", "frequency_penalty",
                                     "functions", "logit_bias", "logprobs", "presence_penalty", "top_logprobs"});

class Member {
 public:
  Member(std::string_view origin, std::string_view name, const Value& value)
      : origin_{origin}, name_{name}, value_{value} {}

  bool read(ChatTemplateOptions& options) const {
    if (name_ == "tools") {
      options.tools = json_of(Kind::list, "a list");
    } else if (name_ == "chat_template_kwargs") {
      options.variables = json_of(Kind::dict, "an object");
    } else if (name_ == "add_generation_prompt") {
      options.add_generation_prompt = json_of(Kind::boolean, "true or false") == "true";
    } else {
      return false;
    }
    return true;
  }

  bool read(GenerateOptions& options) const {
    for (const auto& [name, number] : {std::pair{"temperature", &options.temperature},
                                       {"top_p", &options.top_p},
                                       {"min_p", &options.min_p},
                                       {"repetition_penalty", &options.repetition_penalty}}) {
      if (name_ != name) continue;
      expect(value_.is(Kind::integer) || value_.is(Kind::real), "a number");
      *number = value_.as_real();
      return true;
    }
    if (name_ == "max_tokens" || name_ == "max_completion_tokens") {
      options.max_tokens = integer();
    } else if (name_ == "top_k") {
      options.top_k = std::max<std::int64_t>(integer(), 0);  // Some write -1 for all.
    } else if (name_ == "seed") {
      options.seed = integer();
    } else if (name_ == "stop") {
      options.stop = strings();
    } else {
      return false;
    }
    return true;
  }

  void require_idle() const {
    if (std::ranges::count(members_without_effect, name_) > 0) return;
    if (std::ranges::count(members_that_start_off, name_) > 0 && !value_.is_true()) return;
    const std::string text = json();
    if (std::ranges::count(idle_values, std::pair{name_, std::string_view{text}}) > 0) return;
    fail(ErrorCode::unsupported, "{}: \"{:.100}\" is {:.100}, which is not supported", origin_, name_, text);
  }

 private:
  void expect(bool holds, std::string_view wanted) const {
    if (!holds) fail(ErrorCode::bad_file, "{}: \"{}\" is not {}", origin_, name_, wanted);
  }

  std::string json() const { return std::string{to_json(value_).view()}; }

  std::string json_of(Kind kind, std::string_view wanted) const {
    expect(value_.is(kind), wanted);
    return json();
  }

  std::int64_t integer() const {
    expect(value_.is(Kind::integer), "a whole number");
    return value_.as_integer();
  }

  std::vector<std::string> strings() const {
    if (value_.is(Kind::string)) return {std::string{value_.as_bytes()}};
    const auto is_string = [](const Value& item) { return item.is(Kind::string); };
    expect(value_.is(Kind::list) && std::ranges::all_of(value_.as_list(), is_string), "a string or a list of them");
    std::vector<std::string> texts;
    for (const Value& item : value_.as_list()) texts.emplace_back(item.as_bytes());
    return texts;
  }

  std::string_view origin_;
  std::string_view name_;
  const Value& value_;
};

}  // namespace

void read_request_members(const Dict& request, std::string_view origin, Conversation& conversation) {
  for (const auto& [name, value] : request) {
    const Member member{origin, name.as_bytes(), value};
    if (value.is(Kind::none) || member.read(conversation.options) || member.read(conversation.generation)) continue;
    member.require_idle();
  }
}

}  // namespace ingot::chat
