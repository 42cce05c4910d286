#pragma once

#include <cstdint>
#include <ingot/chat_template.hpp>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "text/chat/probes.hpp"
#include "text/incremental_encoder.hpp"

namespace ingot::chat {

/// Turns the messages of one conversation into a model's prompts, turn after turn. Only what has changed is read and
/// tokenized again, and rendered again unless the template makes old messages depend on new ones.
class PromptWriter {
 public:
  PromptWriter(ChatTemplate chat_template, Tokenizer tokenizer, std::int64_t context);

  /// Those of ChatTemplate::encode, ending with the opening of the assistant's turn or within a continued message.
  /// The messages are first adapted to the template. Valid until the next call. Also throws Error (unsupported) for a
  /// message that would not reach the model.
  const std::vector<TokenId>& tokens(std::span<const Message> messages, ChatTemplateOptions options);

  /// The same for a conversation that is over, with no turn opened at its end.
  const std::vector<TokenId>& transcript(std::span<const Message> messages, ChatTemplateOptions options);

  /// What the last call of either rendered, and with what.
  std::span<const Message> messages() const { return messages_; }
  const ChatTemplateOptions& options() const { return options_; }
  Probes probes() const { return {renderer_, options_}; }

  /// The special token that the template puts after the assistant's words, if it does.
  std::optional<TokenId> end_of_turn() const;

 private:
  const std::vector<TokenId>& write(std::span<const Message> messages, ChatTemplateOptions options);
  void update(std::span<const Message> messages);
  void require_written(std::size_t index, const ChatTemplateOptions& options);

  Renderer renderer_;
  Tokenizer tokenizer_;
  std::int64_t context_;
  std::vector<Message> messages_;
  Messages values_;
  std::size_t checked_ = 0;              ///< How many of the messages are known to be written.
  std::set<std::string> written_forms_;  ///< What such messages were like.
  ChatTemplateOptions options_;
  LoopMemory loops_;
  text::IncrementalEncoder encoder_;
  const std::vector<TokenId>* tokens_ = nullptr;  ///< For `messages_` and `options_`, unless they were refused.
};

}  // namespace ingot::chat
