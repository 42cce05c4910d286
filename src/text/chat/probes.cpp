#include "text/chat/probes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "text/chat/json_reader.hpp"

namespace ingot::chat {
namespace {

constexpr auto probe_tools = R"([{"type": "function", "function": {"name": "probe", "description": "Weighs a metal.",
  "parameters": {"type": "object", "properties": {"metal": {"type": "string", "description": "Its name."}},
  "required": ["metal"]}}}])";

bool has_text(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace

const CallFormat* Probes::call_format() const {
  return call_format_in(takes_tools_in_message() ? "<|/tool|>" : round_trip(call_form({}).value_or(CallForm{})));
}

bool Probes::takes_tools_in_message() const {
  return mentions("<|/tool|>") && has_text(render(std::array{Message{"system", "", R"({"tools": "[7]"})"}}), "[7]");
}

std::string Probes::generation_prompt() const {
  Messages question;
  question.push({"user", "Why?"});
  const auto text = [&](bool has_prompt) {
    return renderer_->try_to_render(question, {.add_generation_prompt = has_prompt, .variables = options_->variables})
        .value_or("");
  };
  const std::string whole = text(true);
  const std::string history = text(false);
  return {std::ranges::mismatch(whole, history).in1, whole.end()};
}

std::optional<CallForm> Probes::call_form(CallForm wanted) const {
  for (const bool has_text_arguments : {false, true}) {
    for (const bool has_long_ids : {wanted.has_long_ids, false}) {
      for (const bool has_null_content : {wanted.has_null_content, !wanted.has_null_content}) {
        const CallForm form{has_null_content, has_text_arguments, has_long_ids};
        if (has_text(round_trip(form), "bismuth")) return form;
      }
    }
  }
  return std::nullopt;
}

bool Probes::takes_parts() const {
  const std::string text = render(std::array{
      Message{"user", "", R"({"content": [{"type": "text", "text": "zinc"}, {"type": "text", "text": "cobalt"}]})"}});
  return has_text(text, "zinc") && has_text(text, "cobalt") && !has_text(text, "'zinc'");
}

bool Probes::takes_roles(std::initializer_list<const char*> roles) const {
  std::vector<Message> messages;
  for (const char* role : roles) messages.push_back({role, fmt::format("zinc{}", messages.size())});
  const std::string text = render(messages);
  return std::ranges::all_of(messages, [&](const Message& message) { return has_text(text, message.content); });
}

// One that takes no tool's message at all is left to say so.
bool Probes::takes_user_after_tool() const {
  const CallForm form = call_form({}).value_or(CallForm{});
  return round_trip(form).empty() || !round_trip(form, /*goes_on=*/true).empty();
}

bool Probes::puts_words_after_results() const {
  const std::string text = round_trip(call_form({}).value_or(CallForm{}), /*goes_on=*/false, "antimony");
  return has_text(text, "antimony") && text.find("antimony") > text.find("9.78");
}

bool Probes::takes_tool_without_description() const {
  return !render(std::array{Message{"user", "Why?"}}, R"([{"type": "function", "function": {"name": "probe"}}])")
              .empty();
}

bool Probes::turns_off(std::string_view variable) const {
  if (options_->variables.empty()) return false;
  const Value all = read_json(options_->variables, Author::program, "the variables", ErrorCode::invalid_argument);
  const Value* flag = member_of(all, variable, Kind::boolean);
  return flag != nullptr && !flag->is_true();
}

std::string Probes::round_trip(CallForm form, bool goes_on, std::string words) const {
  const char* id = form.has_long_ids ? "call_0123456789abcdef" : "abcdefghi";
  const std::string call = fmt::format(
      R"({{{}"tool_calls": [{{"id": "{}", "type": "function", "function": {{"name": "probe", "arguments": {}}}}}]}})",
      form.has_null_content && words.empty() ? R"("content": null, )" : "", id,
      form.has_text_arguments ? R"("{\"metal\": \"bismuth\"}")" : R"({"metal": "bismuth"})");
  const std::string result = fmt::format(R"({{"tool_call_id": "{}", "name": "probe"}})", id);
  std::vector<Message> messages{{"user", "Weigh it."}, {"assistant", std::move(words), call}, {"tool", "9.78", result}};
  if (goes_on) messages.push_back({"user", "And tin?"});
  return render(messages, probe_tools);
}

/// Empty if the template refuses.
std::string Probes::render(std::span<const Message> messages, std::string tools) const {
  Messages values;
  for (const Message& message : messages) values.push(message);
  return renderer_->try_to_render(values, {.tools = std::move(tools), .variables = options_->variables}).value_or("");
}

}  // namespace ingot::chat
