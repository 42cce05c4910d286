#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "text/chat/prompt_writer.hpp"
#include "text/reply/reply_form.hpp"
#include "training/dialogue.hpp"

namespace ingot::training {

/// Turns a token that the model only reads into a negative number, and back.
constexpr TokenId flipped(TokenId token) { return ~token; }
constexpr TokenId token_in(TokenId marked) { return marked < 0 ? flipped(marked) : marked; }

/// One sequence. The tokens that the model is to predict are as they are, and the others `flipped`.
using MarkedTokens = std::vector<TokenId>;

/// Gives each reply of a conversation the very prompt that a chat would give it.
class DialogueEncoder {
 public:
  /// `end_tokens` are those at which the model stops.
  DialogueEncoder(Tokenizer tokenizer, const std::optional<ChatTemplate>& chat_template,
                  std::vector<TokenId> end_tokens);

  /// One sequence, unless the template rewrites old turns, as those that drop reasoning do: then a reply whose prompt
  /// does not go on from the reply before starts another. It ends after the first reply that passes `limit` tokens.
  /// Throws Error, starting with `place`, for what the template refuses.
  std::vector<MarkedTokens> encode(std::string_view json, std::string_view place, std::int64_t limit);

 private:
  struct Turn {
    std::vector<TokenId> prompt;
    std::vector<TokenId> reply;
  };

  struct Writers {
    chat::PromptWriter prompts;
    chat::PromptWriter transcripts;
  };

  Turn turn_of(const Dialogue& dialogue, std::size_t index);
  Turn chat_turn(Writers& writers, std::span<const Message> messages, const ChatTemplateOptions& options) const;
  Turn plain_turn(const std::string& prompt, const std::string& completion) const;
  void close_reasoning(std::vector<TokenId>& reply, const reply::ReasoningFormat& format, const Message& message) const;
  std::optional<Turn> split_after(const std::vector<TokenId>& prompt, const std::vector<TokenId>& whole) const;
  std::string bytes_of(std::span<const TokenId> tokens) const;
  void close(std::vector<TokenId>& reply, std::optional<TokenId> other_end) const;

  Tokenizer tokenizer_;
  std::optional<Writers> writers_;
  std::vector<TokenId> end_tokens_;
  std::optional<TokenId> end_of_turn_;
};

}  // namespace ingot::training
