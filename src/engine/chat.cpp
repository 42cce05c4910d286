#include <algorithm>
#include <ingot/chat.hpp>
#include <utility>

#include "base/fail.hpp"
#include "engine/lone_sequence.hpp"
#include "engine/request.hpp"
#include "text/chat/prompt_writer.hpp"

namespace ingot {
namespace {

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
  fill(&GenerateOptions::end_tokens);
  fill(&GenerateOptions::presence_penalty);
  fill(&GenerateOptions::frequency_penalty);
  fill(&GenerateOptions::allowed_tokens);
  fill(&GenerateOptions::logprobs);
  fill(&GenerateOptions::prompt_logprobs);
  fill(&GenerateOptions::grammar);
  if (options.tool_choice == ToolChoice::automatic && options.required_tool.empty()) {
    options.tool_choice = fallback.tool_choice;
    options.required_tool = fallback.required_tool;
  }
  options.parallel_tool_calls = options.parallel_tool_calls && fallback.parallel_tool_calls;
  options.split_reply = options.split_reply && fallback.split_reply;
  if (options.stop.empty()) options.stop = fallback.stop;
  if (options.logit_bias.empty()) options.logit_bias = fallback.logit_bias;
  options.keep_special_tokens = options.keep_special_tokens || fallback.keep_special_tokens;
  options.model_settings = options.model_settings && fallback.model_settings;
  return options;
}

bool continues(const std::vector<Message>& messages, const ChatTemplateOptions& options) {
  return options.continue_final_message.value_or(false) && !messages.empty() && messages.back().role == "assistant";
}

/// Those with which these messages are rendered for a reply.
ChatTemplateOptions for_reply(const std::vector<Message>& messages, ChatTemplateOptions options) {
  options.continue_final_message = continues(messages, options);
  return options;
}

void extend(Message& message, const Message& rest) {
  const std::size_t offset = message.content.size();
  message.content += rest.content;
  if (!rest.fields.empty()) message.fields = rest.fields;
  for (const TextRange range : rest.special_tokens)
    message.special_tokens.push_back({offset + range.begin, offset + range.end});
}

}  // namespace

struct Chat::State {
  State(const LanguageModel& model, ChatTemplate chat_template)
      : info{model.info()},
        tokenizer{model.tokenizer()},
        writer{std::move(chat_template), model.tokenizer(), info.context},
        end_of_turn{writer.end_of_turn()},
        sequence{model} {}

  ModelInfo info;
  Tokenizer tokenizer;
  chat::PromptWriter writer;
  std::optional<TokenId> end_of_turn;
  Sequence sequence;
};

Chat::Chat(const LanguageModel& model, Conversation start)
    : Chat{model, engine::template_of(model), std::move(start)} {}

Chat::Chat(const LanguageModel& model, ChatTemplate chat_template, Conversation start)
    : conversation_{std::move(start)}, state_{std::make_unique<State>(model, std::move(chat_template))} {}

Chat::~Chat() = default;
Chat::Chat(Chat&& other) noexcept = default;
Chat& Chat::operator=(Chat&& other) noexcept = default;

std::vector<TokenId> Chat::prompt() const {
  return state_->writer.tokens(messages(), for_reply(messages(), options()));
}

Generation Chat::reply(const GenerateOptions& options, const TokenCallback& on_token) {
  const std::vector<TokenId> tokens = prompt();
  state_->info.require_fit(std::ssize(tokens), "the conversation");
  Sequence& sequence = state_->sequence;
  sequence.truncate(std::ranges::mismatch(tokens, sequence.tokens()).in1 - tokens.begin());
  const bool is_continued = continues(messages(), this->options());
  const GenerateOptions settled = with_fallback(options, conversation_.generation);
  Message message;
  Generation result = detail::Access::state(sequence)->generate(
      std::span{tokens}.subspan(sequence.size()), settled, on_token,
      engine::kind_of_reply(state_->writer, state_->tokenizer, tokens, state_->end_of_turn, settled), &message);
  if (is_continued) {
    extend(messages().back(), message);
  } else {
    messages().push_back(std::move(message));
  }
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
    return std::ssize(state_->writer.tokens(kept_from(start), for_reply(messages(), options())));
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
