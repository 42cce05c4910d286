#pragma once

#include <filesystem>
#include <ingot/generation.hpp>
#include <ingot/tokenizer.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// One turn of a conversation.
struct Message {
  std::string role{};  ///< "system", "user", "assistant" or "tool".
  std::string content{};
  /// Empty, or a JSON object with the message's other members, such as "tool_calls". A "content" in it, which may be
  /// null or a list of parts, replaces the text above.
  std::string fields{};
  /// Where `content` spells special tokens that are meant as such, in order, as when a model wrote them. All other
  /// spellings stay text. A range that does not fit the content is ignored.
  std::vector<TextRange> special_tokens{};

  bool operator==(const Message&) const = default;
};

struct ChatTemplateOptions {
  bool add_generation_prompt = true;  ///< Ends with the opening of the assistant's turn.
  std::string tools{};                ///< Empty, or a JSON list of the tools' schemas.
  std::string variables{};            ///< Empty, or a JSON object for the template, such as {"enable_thinking": false}.
  /// For `encode`. If true, as in transformers, a message that spells a special token gets that token.
  bool parse_special_tokens = false;
  std::optional<std::int64_t> context{};  ///< For `encode`, as in EncodeOptions.
  /// Ends within the last message, so that a model goes on with its text. `add_generation_prompt` then has no effect.
  /// If it is not set, only an Engine does so, and for a message of the assistant's.
  std::optional<bool> continue_final_message{};

  bool operator==(const ChatTemplateOptions&) const = default;
};

/// Messages with the options that go with them.
struct Conversation {
  std::vector<Message> messages{};
  ChatTemplateOptions options{};
  GenerateOptions generation{};  ///< A Chat takes from these what a request can set and a call lacks.

  /// From a JSON list of messages, or an object with "messages" and other members of a request, such as "tools" and
  /// "stop". Throws Error, starting with `origin`: bad_file, or unsupported with a member that it cannot follow.
  static Conversation parse(std::string_view json, std::string_view origin = "the conversation");
};

/// Writes a conversation as a model was trained to read it. Immutable: copies share it, and any thread may use it.
class ChatTemplate {
 public:
  /// The template of a model's folder, if it has one.
  /// Throws Error: bad_file, or unsupported with the construct and its line.
  static std::optional<ChatTemplate> load(const std::filesystem::path& folder);

  /// From Jinja source. Variables such as `bos_token` then come from the options, or in `encode` from the tokenizer.
  /// Throws as `load` does.
  explicit ChatTemplate(std::string_view source);

  /// The text of `apply_chat_template`. Throws Error: invalid_argument if the template refuses the messages, with its
  /// own words; unsupported, also for tools that it leaves out; or bad_file if it fails or passes a limit.
  std::string render(std::span<const Message> messages, const ChatTemplateOptions& options = {}) const;

  /// That text's tokens. The tokenizer adds none of its own, since the template writes them.
  std::vector<TokenId> encode(const Tokenizer& tokenizer, std::span<const Message> messages,
                              const ChatTemplateOptions& options = {}) const;

  /// The conversation as a Chat or an Engine renders it: brought from the form of OpenAI's API to the one that this
  /// template expects, and without the tools that only a hosted service has.
  Conversation adapt(const Tokenizer& tokenizer, Conversation conversation) const;

 private:
  friend struct detail::Access;
  struct State;

  explicit ChatTemplate(std::shared_ptr<const State> state) : state_{std::move(state)} {}

  std::shared_ptr<const State> state_;
};

}  // namespace ingot
