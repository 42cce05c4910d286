#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/chat_template.hpp>
#include <ingot/tokenizer.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/reply/reply_parser.hpp"

namespace ingot::engine {

struct GeneratedTextOptions {
  bool continues = false;
  bool keep_special_tokens = false;
  std::span<const std::string> stop;        ///< The caller's, which lie within the new text.
  std::span<const std::string> model_stop;  ///< As in transformers, these may begin in the prompt.
  std::span<const TokenId> markers;         ///< Special tokens that are shown in any case.
  reply::ReplyParser* parser = nullptr;     ///< If there is one, the text is only what it leaves of the tokens'.
  std::int64_t reserved_tokens = 0;         ///< So many allocate nothing, unless they are long.
};

/// The text of generated tokens, up to the first stop string. It is kept twice: whole, with the special tokens that
/// stop strings and a chat's history need, and as it is shown.
class GeneratedText {
 public:
  /// The stop strings, markers and parser must outlive it. Throws Error (invalid_argument) for one that is empty or not
  /// UTF-8.
  GeneratedText(const Tokenizer& tokenizer, const GeneratedTextOptions& options);

  /// Before the first `push`.
  void follow(std::span<const TokenId> prompt);

  void push(TokenId token);

  /// No token will follow, so nothing more is held back.
  void finish();

  bool has_stopped() const { return !stop_string_.empty(); }
  std::string_view stop_string() const { return stop_string_; }

  /// What has become certain since the last call. Valid until the next `push`.
  std::string_view take_new();

  /// All that was taken, as it is shown and as the assistant's message.
  std::string text() const { return shown_.substr(0, taken_.shown); }
  Message message() const;

 private:
  /// A place in both texts.
  struct Offsets {
    std::size_t whole = 0;
    std::size_t shown = 0;
  };

  void parse(std::string_view whole, std::string_view shown, bool is_hidden);
  void append(std::string_view whole, std::string_view shown);
  void look_for(std::string_view stop, std::size_t earliest, std::size_t old_size);
  Offsets offsets_at(std::size_t whole) const;

  Tokenizer tokenizer_;
  GeneratedTextOptions options_;
  TokenDecoder whole_decoder_;
  TokenDecoder shown_decoder_;
  std::string whole_;  ///< After the end of the prompt, of which it has `start_` bytes.
  std::string shown_;
  std::size_t start_ = 0;
  std::vector<Offsets> token_ends_;
  std::vector<TextRange> special_tokens_;  ///< In the whole text, without the prompt.
  std::size_t certain_ = 0;                ///< No stop string can start before this offset of the whole text.
  Offsets taken_;
  std::string_view stop_string_;
};

}  // namespace ingot::engine
