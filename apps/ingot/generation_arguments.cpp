#include "generation_arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ingot/error.hpp>
#include <nlohmann/json.hpp>
#include <utility>

#include "terminal.hpp"
#include "text_file.hpp"

namespace ingot::cli {
namespace {

/// `prefix` + "logprobs" has a number for each token, and `prefix` + "top_logprobs" a list of the likeliest.
void add_logprobs(Json& result, const std::string& prefix, const std::vector<ScoredToken>& tokens) {
  Json logprobs = Json::array();
  Json tops = Json::array();
  for (const ScoredToken& token : tokens) {
    logprobs.push_back(token.logprob);
    Json& top = tops.emplace_back(Json::array());
    for (const TokenLogprob& other : token.top) top.push_back({{"token", other.token}, {"logprob", other.logprob}});
  }
  result[prefix + "logprobs"] = std::move(logprobs);
  if (!tokens.empty() && !tokens.front().top.empty()) result[prefix + "top_logprobs"] = std::move(tops);
}

void print_logprobs(const std::vector<ScoredToken>& tokens, const Tokenizer& tokenizer) {
  const auto describe = [&](TokenId token, float logprob) {
    const std::string spelling = Json(tokenizer.bytes(token)).dump(-1, ' ', false, Json::error_handler_t::replace);
    return fmt::format("{:9.4f} {:<16}", logprob, spelling);
  };
  for (const ScoredToken& token : tokens) {
    std::string line = describe(token.token, token.logprob) + (token.top.empty() ? "" : " |");
    for (const TokenLogprob& other : token.top) line += describe(other.token, other.logprob);
    print(line.substr(0, line.find_last_not_of(' ') + 1) + '\n');
  }
}

/// As OpenAI's API has it, so that it can go back into a conversation.
Json json_of(const ToolCall& call) {
  Json members{
      {"id", call.id}, {"type", "function"}, {"function", {{"name", call.name}, {"arguments", call.arguments}}}};
  if (!call.is_complete) members["is_complete"] = false;
  return members;
}

Grammar grammar_in(const std::string& path, Grammar (*read)(std::string_view)) {
  const std::string source = read_text(path, /*exact=*/false);
  try {
    return read(source);
  } catch (const Error& error) {
    throw Error{error.code(), fmt::format("{}: {}", path, error.what())};
  }
}

}  // namespace

void TokenPrinter::operator()(const Token& token) {
  if (!token.reasoning.empty()) {
    print_aside(token.reasoning);
    is_in_reasoning_ = true;
  }
  if (token.text.empty() && token.tool_calls.empty()) return;
  if (std::exchange(is_in_reasoning_, false)) print_aside("\n\n");
  print(token.text);
}

Json to_json(const Generation& result) {
  Json members{{"text", result.text},
               {"tokens", result.tokens},
               {"finish_reason", to_string(result.finish_reason)},
               {"prompt_tokens", result.prompt_tokens},
               {"cached_tokens", result.cached_tokens},
               {"drafted_tokens", result.drafted_tokens},
               {"accepted_tokens", result.accepted_tokens}};
  add_logprobs(members, "", result.logprobs);
  members["reasoning"] = result.reasoning;
  Json& calls = members["tool_calls"] = Json::array();
  for (const ToolCall& call : result.tool_calls) calls.push_back(json_of(call));
  if (!result.prompt_logprobs.empty()) add_logprobs(members, "prompt_", result.prompt_logprobs);
  return members;
}

void GenerationArguments::declare(Arguments& arguments) {
  arguments.option("--system TEXT", system_, "A system message, in place of the template's own");
  arguments.option("--messages FILE", messages_, "JSON with earlier messages, and perhaps tools and settings");
  arguments.option("--variables JSON", variables_, R"(For the chat template, such as '{"enable_thinking": false}')");
  declare_options(arguments);
}

void GenerationArguments::declare_options(Arguments& arguments) {
  arguments.option("--max-tokens N", options_.max_tokens, {},
                   "The most new tokens (default: the model's limit, or 4096 for a reply and 512 otherwise)");
  arguments.option("--temperature T", options_.temperature, {}, "0 always takes the likeliest token");
  arguments.option("--top-k K", options_.top_k, {}, "Sample from the K likeliest tokens; 0 for all");
  arguments.option("--top-p P", options_.top_p, {0, 1},
                   "Sample from the likeliest tokens that make up this probability");
  arguments.option("--min-p P", options_.min_p, {0, 1}, "Drop tokens under this share of the top probability");
  arguments.option("--repetition-penalty R", options_.repetition_penalty, {0.01, 100}, "Above 1, avoid earlier tokens");
  arguments.option("--presence-penalty P", options_.presence_penalty, {-100, 100}, "Above 0, avoid generated tokens");
  arguments.option("--frequency-penalty P", options_.frequency_penalty, {-100, 100},
                   "The same, for each time that one was generated");
  arguments.option("--seed S", options_.seed, {}, "Makes sampling repeatable");
  arguments.option("--stop TEXT", options_.stop, "End the text before this; may be repeated");
  arguments.option("--logprobs N", options_.logprobs, {0, max_top_logprobs},
                   "Give each token's log-probability, and those of the N likeliest");
  arguments.option("--json-schema FILE", schema_, "Write JSON that obeys this schema");
  arguments.flag("--json-object", json_object_, "Write any JSON object");
  arguments.option("--regex PATTERN", regex_, "Write a text that matches this as a whole");
  arguments.option("--choice TEXT", choices_, "Write one of these texts; may be repeated");
  arguments.option("--grammar FILE", gbnf_, "Write a text of this grammar, in GBNF");
  arguments.flag("--no-model-settings", no_model_settings_, "Take only the end tokens from generation_config.json");
}

void GenerationArguments::read_files() {
  const std::array given{schema_.has_value(), json_object_, regex_.has_value(), !choices_.empty(), gbnf_.has_value()};
  if (std::ranges::count(given, true) > 1) {
    throw UsageError{"give only one of --json-schema, --json-object, --regex, --choice and --grammar"};
  }
  if (schema_) options_.grammar = grammar_in(*schema_, Grammar::json_schema);
  if (gbnf_) options_.grammar = grammar_in(*gbnf_, Grammar::gbnf);
  if (json_object_) options_.grammar = Grammar::json();
  if (regex_) options_.grammar = Grammar::regex(*regex_);
  if (!choices_.empty()) options_.grammar = Grammar::choice(choices_);
}

GenerateOptions GenerationArguments::options() const {
  GenerateOptions options = options_;
  options.monitor = terminal_monitor();
  options.model_settings = !no_model_settings_;
  return options;
}

Conversation GenerationArguments::start() const {
  Conversation conversation = messages_ ? read_conversation(*messages_) : Conversation{};
  std::vector<Message>& messages = conversation.messages;
  if (system_) {
    if (!messages.empty() && messages.front().role == "system") messages.erase(messages.begin());
    messages.insert(messages.begin(), {"system", *system_});
  }
  if (variables_ && !Json::parse(*variables_, nullptr, /*allow_exceptions=*/false).is_object()) {
    throw UsageError{fmt::format("--variables: {:.100} is no JSON object", *variables_)};
  }
  if (variables_) conversation.options.variables = *variables_;
  if (!conversation.options.add_generation_prompt && !conversation.options.continue_final_message.value_or(false)) {
    throw Error{ErrorCode::unsupported,
                messages_.value_or("") + R"(: a reply needs "add_generation_prompt" to be true)"};
  }
  return conversation;
}

void GenerationArguments::finish(const Generation& result, const Tokenizer& tokenizer, bool json) const {
  if (json) {
    print_json(to_json(result));
    return;
  }
  if (!result.text.empty() || result.tool_calls.empty()) print("\n");
  for (const ToolCall& call : result.tool_calls) {
    call.is_complete ? print_json(json_of(call)) : tell("warning", fmt::format("a call of {} was cut off", call.name));
  }
  print_logprobs(result.logprobs, tokenizer);
  if (result.finish_reason == FinishReason::context_full) tell("warning", "the text ends because the context is full");
  if (result.finish_reason == FinishReason::length && !options_.max_tokens) {
    tell("note", fmt::format("the text ends after {} tokens; --max-tokens allows more", result.tokens.size()));
  }
}

}  // namespace ingot::cli
