#include <algorithm>
#include <ingot/chat.hpp>
#include <utility>

#include "models/generate.hpp"
#include "runtime/fail.hpp"

namespace ingot {
namespace {

ChatTemplate own_template(const LanguageModel& model) {
  const std::optional<ChatTemplate>& found = model.chat_template();
  if (!found) fail(ErrorCode::unsupported, "the model has no chat template, so it can only continue a text");
  return *found;
}

}  // namespace

Chat::Chat(const LanguageModel& model, Conversation start) : Chat{model, own_template(model), std::move(start)} {}

Chat::Chat(const LanguageModel& model, ChatTemplate chat_template, Conversation start)
    : model_{model}, template_{std::move(chat_template)}, conversation_{std::move(start)}, sequence_{model} {}

std::vector<TokenId> Chat::prompt() const { return prompt_after(messages()); }

std::vector<TokenId> Chat::prompt_after(std::span<const Message> messages) const {
  ChatTemplateOptions opening = options();
  opening.add_generation_prompt = true;
  return template_.encode(model_.tokenizer(), messages, opening);
}

Generation Chat::reply(const GenerateOptions& options, const TokenCallback& on_token) {
  const std::vector<TokenId> tokens = prompt();
  model_.info().require_fit(std::ssize(tokens), "the conversation");
  sequence_.truncate(std::ranges::mismatch(tokens, sequence_.tokens()).in1 - tokens.begin());
  Generation result =
      models::generate(sequence_, std::span{tokens}.subspan(sequence_.size()), models::Text::reply, options, on_token);
  messages().push_back({"assistant", result.text});
  return result;
}

Generation Chat::send(std::string text, const GenerateOptions& options, const TokenCallback& on_token) {
  messages().push_back({"user", std::move(text)});
  try {
    return reply(options, on_token);
  } catch (...) {
    messages().pop_back();
    throw;
  }
}

std::int64_t Chat::drop_old_turns(std::int64_t room) {
  require(room >= 0, "drop_old_turns: the room is {}, but must be 0 or more", room);
  std::vector<std::int64_t> starts;
  for (std::int64_t i = 0; i < std::ssize(messages()); ++i) {
    if (messages()[i].role == "user") starts.push_back(i);
  }
  if (starts.empty()) starts.push_back(0);
  const auto kept_from = [&](std::int64_t start) {
    std::vector<Message> kept = messages();
    kept.erase(kept.begin() + starts.front(), kept.begin() + start);
    return kept;
  };
  const auto size_from = [&](std::int64_t start) { return std::ssize(prompt_after(kept_from(start))); };
  model_.info().require_fit(size_from(starts.back()), "the last turn");

  const auto is_too_long = [&](std::int64_t start) { return size_from(start) > model_.info().context - room; };
  const auto first_kept = std::partition_point(starts.begin(), starts.end() - 1, is_too_long);
  messages() = kept_from(*first_kept);
  return first_kept - starts.begin();
}

}  // namespace ingot
