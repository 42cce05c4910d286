#include <algorithm>
#include <ingot/chat.hpp>
#include <utility>

#include "base/fail.hpp"
#include "models/generate.hpp"
#include "text/chat/prompt_writer.hpp"

namespace ingot {
namespace {

ChatTemplate own_template(const LanguageModel& model) {
  const std::optional<ChatTemplate>& found = model.chat_template();
  if (!found) fail(ErrorCode::unsupported, "the model has no chat template, so it can only continue a text");
  return *found;
}

GenerateOptions with_fallback(GenerateOptions options, const GenerateOptions& fallback) {
  const auto fill = [&](auto member) {
    if (!(options.*member)) options.*member = fallback.*member;
  };
  fill(&GenerateOptions::max_tokens);
  fill(&GenerateOptions::temperature);
  fill(&GenerateOptions::top_k);
  fill(&GenerateOptions::top_p);
  fill(&GenerateOptions::min_p);
  fill(&GenerateOptions::repetition_penalty);
  fill(&GenerateOptions::seed);
  if (options.stop.empty()) options.stop = fallback.stop;
  return options;
}

}  // namespace

struct Chat::State {
  State(const LanguageModel& model, ChatTemplate chat_template)
      : info{model.info()},
        writer{std::move(chat_template), model.tokenizer(), info.context},
        end_of_turn{writer.end_of_turn()},
        sequence{model} {}

  ModelInfo info;
  chat::PromptWriter writer;
  std::optional<TokenId> end_of_turn;
  Sequence sequence;
};

Chat::Chat(const LanguageModel& model, Conversation start) : Chat{model, own_template(model), std::move(start)} {}

Chat::Chat(const LanguageModel& model, ChatTemplate chat_template, Conversation start)
    : conversation_{std::move(start)}, state_{std::make_unique<State>(model, std::move(chat_template))} {}

Chat::~Chat() = default;
Chat::Chat(Chat&& other) noexcept = default;
Chat& Chat::operator=(Chat&& other) noexcept = default;

std::vector<TokenId> Chat::prompt() const { return state_->writer.tokens(messages(), options()); }

Generation Chat::reply(const GenerateOptions& options, const TokenCallback& on_token) {
  const std::vector<TokenId> tokens = prompt();
  state_->info.require_fit(std::ssize(tokens), "the conversation");
  Sequence& sequence = state_->sequence;
  sequence.truncate(std::ranges::mismatch(tokens, sequence.tokens()).in1 - tokens.begin());
  models::Reply reply{state_->end_of_turn};
  Generation result = models::generate(sequence, std::span{tokens}.subspan(sequence.size()),
                                       with_fallback(options, conversation_.generation), on_token, &reply);
  messages().push_back(std::move(reply.message));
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
  const auto size_from = [&](std::int64_t start) {
    return std::ssize(state_->writer.tokens(kept_from(start), options()));
  };
  state_->info.require_fit(size_from(starts.back()), "the last turn");

  const auto is_too_long = [&](std::int64_t start) {
    try {
      return size_from(start) > state_->info.context - room;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::context_full) throw;
      return true;
    }
  };
  const auto first_kept = std::partition_point(starts.begin(), starts.end() - 1, is_too_long);
  messages() = kept_from(*first_kept);
  return first_kept - starts.begin();
}

}  // namespace ingot
