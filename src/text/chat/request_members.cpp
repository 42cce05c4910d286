#include "text/chat/request_members.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string>
#include <utility>

#include "base/fail.hpp"
#include "text/chat/json_reader.hpp"
#include "text/chat/printing.hpp"

namespace ingot::chat {
namespace {

/// Labels, and how a server is to deliver the reply.
constexpr auto members_without_effect = std::to_array<std::string_view>(
    {"id", "messages", "metadata", "model", "service_tier", "store", "stream", "stream_options", "user"});

/// Of the members that are off by default. `"enable_thinking": false`, say, is not.
constexpr auto members_that_start_off = std::to_array<std::string_view>({"chat_template", "documents", "functions"});

bool is_number(const Value& value) { return value.is(Kind::integer) || value.is(Kind::real); }

bool is_token_id(const Value& value) {
  return value.is(Kind::integer) && value.as_integer() >= 0 &&
         value.as_integer() <= std::numeric_limits<TokenId>::max();
}

Message to_message(const Value& value, std::string_view origin, std::size_t number) {
  const Value* role = value.is(Kind::dict) ? value.as_dict().find("role") : nullptr;
  if (!role || !role->is(Kind::string))
    fail(ErrorCode::bad_file, "{}: message {} is not an object with a \"role\" that is text", origin, number);
  Message message{.role = std::string{role->as_bytes()}};
  Dict fields;
  if (!value.as_dict().find("content")) fields.set("content", Value::none());
  for (const auto& [key, member] : value.as_dict()) {
    if (key.as_bytes() == "content" && member.is(Kind::string)) {
      message.content = member.as_bytes();
    } else if (key.as_bytes() != "role") {
      fields.set(key, member);
    }
  }
  if (fields.size() > 0) message.fields = to_json(Value{std::move(fields)}).view();
  return message;
}

void add_variables(ChatTemplateOptions& options, const Dict& more, bool replaces) {
  Dict all = options.variables.empty()
                 ? Dict{}
                 : read_json(options.variables, Author::program, "", ErrorCode::invalid_argument).as_dict();
  for (const auto& [name, value] : more) {
    if (replaces || !all.find(name)) all.set(name, value);
  }
  options.variables = to_json(Value{std::move(all)}).view();
}

}  // namespace

void RequestMember::read_into(Conversation& conversation) const {
  GenerateOptions& generation = conversation.generation;
  if (read(conversation.options) || read_number(generation) || read(generation)) return;
  if (!read_tool_choice(generation) && !read_grammar(generation)) require_idle();
}

std::string RequestMember::text() const {
  expect(value_.is(Kind::string), "a string");
  return std::string{value_.as_bytes()};
}

std::vector<TokenId> RequestMember::token_ids() const {
  expect(value_.is(Kind::list) && std::ranges::all_of(value_.as_list(), is_token_id), "a list of token ids");
  std::vector<TokenId> ids;
  for (const Value& id : value_.as_list()) ids.push_back(static_cast<TokenId>(id.as_integer()));
  return ids;
}

std::vector<Message> RequestMember::messages() const {
  expect(value_.is(Kind::list), "a list");
  std::vector<Message> all;
  for (const Value& message : value_.as_list()) all.push_back(to_message(message, origin_, all.size() + 1));
  return all;
}

bool RequestMember::read(ChatTemplateOptions& options) const {
  if (name_ == "tools") {
    options.tools = json_of(Kind::list, "a list");
  } else if (name_ == "chat_template_kwargs") {
    expect(value_.is(Kind::dict), "an object");
    add_variables(options, value_.as_dict(), /*replaces=*/true);
  } else if (name_ == "reasoning_effort") {
    read_reasoning_effort(options);
  } else if (name_ == "add_generation_prompt") {
    options.add_generation_prompt = flag();
  } else if (name_ == "continue_final_message") {
    options.continue_final_message = flag();
  } else {
    return false;
  }
  return true;
}

bool RequestMember::read_number(GenerateOptions& options) const {
  for (const auto& [name, number] : {std::pair{"temperature", &options.temperature},
                                     {"top_p", &options.top_p},
                                     {"min_p", &options.min_p},
                                     {"repetition_penalty", &options.repetition_penalty},
                                     {"presence_penalty", &options.presence_penalty},
                                     {"frequency_penalty", &options.frequency_penalty}}) {
    if (name_ != name) continue;
    expect(is_number(value_), "a number");
    *number = value_.as_real();
    return true;
  }
  if (name_ == "max_tokens" || name_ == "max_completion_tokens") {
    options.max_tokens = integer();
  } else if (name_ == "top_k") {
    options.top_k = std::max<std::int64_t>(integer(), 0);  // Some write -1 for all.
  } else if (name_ == "seed") {
    options.seed = integer();
  } else {
    return false;
  }
  return true;
}

// A chat request says `"logprobs": true` and gives the number as "top_logprobs".
bool RequestMember::read(GenerateOptions& options) const {
  if (name_ == "logprobs" || name_ == "prompt_logprobs") {
    std::optional<std::int64_t>& count = name_ == "logprobs" ? options.logprobs : options.prompt_logprobs;
    if (!value_.is(Kind::boolean)) {
      count = integer();
    } else {
      count = flag() ? std::optional{count.value_or(0)} : std::nullopt;
    }
  } else if (name_ == "top_logprobs") {
    if (integer() != 0) options.logprobs = integer();
  } else if (name_ == "stop") {
    options.stop = strings();
  } else if (name_ == "logit_bias") {
    options.logit_bias = biases();
  } else if (name_ == "allowed_tokens") {
    options.allowed_tokens = token_ids();
  } else if (name_ == "end_tokens") {
    options.end_tokens = token_ids();
  } else if (name_ == "keep_special_tokens") {
    options.keep_special_tokens = flag();
  } else if (name_ == "model_settings") {
    options.model_settings = flag();
  } else if (name_ == "split_reply") {
    options.split_reply = flag();
  } else {
    return false;
  }
  return true;
}

// Most templates only turn reasoning on or off, and a few take its effort.
void RequestMember::read_reasoning_effort(ChatTemplateOptions& options) const {
  constexpr auto efforts =
      std::to_array<std::string_view>({"none", "minimal", "low", "medium", "high", "xhigh", "max"});
  if (std::ranges::count(efforts, text()) == 0) refuse();
  Dict variables;
  variables.set("enable_thinking", Value::boolean(text() != "none"));
  variables.set("reasoning_effort", value_);
  add_variables(options, variables, /*replaces=*/false);
}

void RequestMember::require_idle() const {
  if (std::ranges::count(members_without_effect, name_) > 0) return;
  if (std::ranges::count(members_that_start_off, name_) > 0 && !value_.is_true()) return;
  if (name_ != "n") fail(ErrorCode::unsupported, "{}: the key \"{:.100}\" is not supported", origin_, name_);
  if (json() != "1") refuse();
}

void RequestMember::refuse() const {
  fail(ErrorCode::unsupported, "{}: \"{}\" is {:.100}, which is not supported", origin_, name_, json());
}

void RequestMember::expect(bool holds, std::string_view wanted) const {
  if (!holds) fail(ErrorCode::bad_file, "{}: \"{}\" is not {}", origin_, name_, wanted);
}

std::string RequestMember::json() const { return std::string{to_json(value_).view()}; }

std::string RequestMember::json_of(Kind kind, std::string_view wanted) const {
  expect(value_.is(kind), wanted);
  return json();
}

bool RequestMember::flag() const {
  expect(value_.is(Kind::boolean), "true or false");
  return value_.is_true();
}

std::int64_t RequestMember::integer() const {
  expect(value_.is(Kind::integer), "a whole number");
  return value_.as_integer();
}

std::vector<std::string> RequestMember::strings() const {
  if (value_.is(Kind::string)) return {text()};
  const auto is_string = [](const Value& item) { return item.is(Kind::string); };
  expect(value_.is(Kind::list) && std::ranges::all_of(value_.as_list(), is_string), "a string or a list of them");
  std::vector<std::string> texts;
  for (const Value& item : value_.as_list()) texts.emplace_back(item.as_bytes());
  return texts;
}

std::map<TokenId, float> RequestMember::biases() const {
  constexpr auto wanted = "an object with a number for each token id";
  constexpr double most = std::numeric_limits<float>::max();
  expect(value_.is(Kind::dict), wanted);
  std::map<TokenId, float> by_token;
  for (const auto& [key, bias] : value_.as_dict()) {
    const std::string_view digits = key.as_bytes();
    TokenId token = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), token);
    expect(error == std::errc{} && end == digits.end() && is_number(bias), wanted);
    by_token[token] = static_cast<float>(std::clamp(bias.as_real(), -most, most));
  }
  return by_token;
}

}  // namespace ingot::chat
