#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/tokenizer.hpp>
#include <string_view>
#include <vector>

#include "io/json.hpp"
#include "text/added_tokens.hpp"
#include "text/normalizer.hpp"
#include "text/string_list.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {

/// The "decoder" of tokenizer.json, applied once to every token: a table of what each id stands for.
class Decoder {
 public:
  Decoder(const io::Json& settings, const Vocabulary& vocabulary, const AddedTokens& added,
          const Normalizer& normalizer);

  std::string_view bytes(TokenId token) const noexcept { return has(token) ? bytes_[token] : std::string_view{}; }

  /// The same for the first token of a text, which may lose the space that encoding put in.
  std::string_view first_bytes(TokenId token) const noexcept {
    return has(token) && has_first_bytes() ? first_bytes_[token] : bytes(token);
  }

  bool has_first_bytes() const noexcept { return first_bytes_.size() > 0; }

  /// Whether a broken character becomes one U+FFFD for each of its bytes, not one in all.
  bool replaces_each_byte() const noexcept { return replaces_each_byte_; }

  bool is_special(TokenId token) const noexcept { return has(token) && special_[token]; }
  std::int64_t size() const noexcept { return std::ssize(special_); }
  std::size_t longest_token() const noexcept { return longest_token_; }

 private:
  bool has(TokenId token) const noexcept { return token >= 0 && token < size(); }

  StringList bytes_;
  StringList first_bytes_;  // Empty if no step treats the start differently.
  std::vector<bool> special_;
  std::size_t longest_token_ = 0;
  bool replaces_each_byte_ = false;
};

}  // namespace ingot::text
