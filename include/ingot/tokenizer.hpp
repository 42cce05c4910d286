#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <ingot/detail/handle.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

using TokenId = std::int32_t;

/// The bytes of a text from `begin` up to, but without, `end`.
struct TextRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool operator==(const TextRange&) const = default;
};

struct EncodeOptions {
  bool add_special_tokens = true;    ///< Adds what the model expects around a text, such as its start token.
  bool parse_special_tokens = true;  ///< If false, text that spells a special token stays ordinary text.
  /// Parts of the text, in order and disjoint, such as what a user typed. A special token that overlaps one stays
  /// ordinary text. They do not split the text.
  std::vector<TextRange> plain{};
  /// The most tokens that are of any use. A text of megabytes whose start alone has far more is then refused, with
  /// Error (context_full), before the rest is read. Any other text is encoded whole.
  std::optional<std::int64_t> context{};
};

struct DecodeOptions {
  bool skip_special_tokens = false;
  bool continues = false;  ///< The tokens follow other text, such as a prompt, so a space at their start is kept.
};

/// Turns text into a model's token ids and back. Immutable: copies share it, and any thread may use it.
class Tokenizer {
 public:
  /// Reads tokenizer.json, and tokenizer_config.json if there is one, from a model's folder.
  /// Throws Error: bad_file, or unsupported with the name of the part.
  static Tokenizer load(const std::filesystem::path& folder);

  /// The same for files that are kept apart from their model, as an adapter's are. Its config.json has a say in them.
  /// Without a tokenizer.json of their own, they are laid over the model's files.
  static Tokenizer load(const std::filesystem::path& folder, const std::filesystem::path& model);

  /// The ids of transformers, which adds its special tokens even to a text that has them.
  /// Throws Error (invalid_argument), with the byte's offset, if `text` is not UTF-8, or for a wrong range.
  std::vector<TokenId> encode(std::string_view text, const EncodeOptions& options = {}) const;

  /// The same for a text that a model is to read and go on from. It gets the start tokens unless it begins with them,
  /// and none of the closing tokens.
  std::vector<TokenId> encode_prompt(std::string_view text, const EncodeOptions& options = {}) const;

  /// What `encode` puts before a text, and what after it. They live as long as the tokenizer.
  std::span<const TokenId> start_tokens() const noexcept;
  std::span<const TokenId> closing_tokens() const noexcept;

  /// Always valid UTF-8: bytes that form no character become U+FFFD.
  std::string decode(std::span<const TokenId> tokens, const DecodeOptions& options = {}) const;

  /// The bytes that a token stands for, which may be part of a character; a mark for a space, such as "▁", is a
  /// space here. They live as long as the tokenizer.
  /// Empty for an id that it does not know: models often have more rows than their tokenizer has tokens.
  std::string_view bytes(TokenId token) const noexcept;

  bool is_special(TokenId token) const noexcept;

  /// The id of a token as tokenizer.json spells it.
  std::optional<TokenId> find(std::string_view spelling) const;

  /// One more than the largest id.
  std::int64_t size() const noexcept;

 private:
  struct State;
  friend class TokenDecoder;
  friend struct detail::Access;

  explicit Tokenizer(std::shared_ptr<const State> state);
  std::size_t longest_token() const noexcept;

  std::shared_ptr<const State> state_;
};

/// Decodes tokens one at a time into whole UTF-8 characters. The pieces, joined, equal Tokenizer::decode.
/// Nothing is allocated after construction. A returned view is valid until the next call.
class TokenDecoder {
 public:
  explicit TokenDecoder(Tokenizer tokenizer, const DecodeOptions& options = {});

  /// The text that `token` completes; empty while a character is unfinished.
  std::string_view push(TokenId token);

  /// U+FFFD for a character that is still unfinished, else nothing. The decoder can then start on another text.
  std::string_view finish();

 private:
  Tokenizer tokenizer_;
  DecodeOptions options_;
  bool at_start_ = !options_.continues;
  std::string pending_;
  std::string text_;
};

}  // namespace ingot
