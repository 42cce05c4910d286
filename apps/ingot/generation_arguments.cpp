#include "generation_arguments.hpp"

#include <fmt/core.h>

#include <ingot/error.hpp>
#include <nlohmann/json.hpp>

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

}  // namespace

Json to_json(const Generation& result) {
  Json members{{"text", result.text},
               {"tokens", result.tokens},
               {"finish_reason", to_string(result.finish_reason)},
               {"prompt_tokens", result.prompt_tokens},
               {"cached_tokens", result.cached_tokens}};
  add_logprobs(members, "", result.logprobs);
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
  arguments.flag("--no-model-settings", no_model_settings_, "Take only the end tokens from generation_config.json");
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
  print("\n");
  print_logprobs(result.logprobs, tokenizer);
  if (result.finish_reason == FinishReason::context_full) tell("warning", "the text ends because the context is full");
  if (result.finish_reason == FinishReason::length && !options_.max_tokens) {
    tell("note", fmt::format("the text ends after {} tokens; --max-tokens allows more", result.tokens.size()));
  }
}

}  // namespace ingot::cli
