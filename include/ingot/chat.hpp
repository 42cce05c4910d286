#pragma once

#include <cstdint>
#include <ingot/chat_template.hpp>
#include <ingot/sequence.hpp>
#include <memory>
#include <string>
#include <vector>

namespace ingot {

/// A conversation with a model. A reply reads only the tokens that differ from those of the reply before, so editing
/// the messages costs no more than it must. For one thread at a time.
class Chat {
 public:
  /// With the model's own template. Throws Error (unsupported) if it has none, or the reason why that is unusable.
  explicit Chat(const LanguageModel& model, Conversation start = {});
  Chat(const LanguageModel& model, ChatTemplate chat_template, Conversation start = {});
  ~Chat();
  Chat(Chat&& other) noexcept;
  Chat& operator=(Chat&& other) noexcept;

  /// The caller may change both between replies. To have another reply, remove the last message and call `reply`.
  std::vector<Message>& messages() noexcept { return conversation_.messages; }
  const std::vector<Message>& messages() const noexcept { return conversation_.messages; }
  ChatTemplateOptions& options() noexcept { return conversation_.options; }
  const ChatTemplateOptions& options() const noexcept { return conversation_.options; }

  /// The tokens that the next reply would follow. They open the assistant's turn, unless the options say to
  /// continue the last message.
  /// Throws as ChatTemplate::encode does with the model's context; unsupported if the template leaves out a message.
  std::vector<TokenId> prompt() const;

  /// Generates the assistant's message and adds it, with any special tokens that it has. It also ends at the token
  /// with which the template closes such a message. With `continue_final_message`, and a last message of the
  /// assistant's, the text is added to that one. If it throws, as when it is cancelled, the messages are as before; to
  /// keep a partial reply, set a Token's `stop`.
  /// Throws Error (context_full), with both numbers, if the prompt is longer than the context.
  Generation reply(const GenerateOptions& options = {}, const TokenCallback& on_token = {});

  /// Adds a message of the user's, and replies. If that throws, neither is added.
  Generation send(std::string text, const GenerateOptions& options = {}, const TokenCallback& on_token = {});

  /// Removes the fewest of the oldest turns that leave `room` tokens of the context for a reply, and returns how many.
  /// A turn is a user's message with all up to the next. What precedes the first, and the last turn, always stay.
  /// Throws Error (context_full), and removes nothing, if those alone are longer than the context.
  std::int64_t drop_old_turns(std::int64_t room);

 private:
  struct State;

  Conversation conversation_;
  std::unique_ptr<State> state_;
};

}  // namespace ingot
