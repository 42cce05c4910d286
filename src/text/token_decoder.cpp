#include <algorithm>
#include <ingot/tokenizer.hpp>
#include <utility>

#include "text/utf8.hpp"

namespace ingot {

// Each byte of a token can become a U+FFFD, and so can the character that was waiting for it. The buffer has that size,
// not merely that capacity, so that a copy of the decoder has it too.
TokenDecoder::TokenDecoder(Tokenizer tokenizer, const DecodeOptions& options)
    : tokenizer_{std::move(tokenizer)},
      options_{options},
      text_((tokenizer_.longest_token() + 1) * text::replacement_character.size(), '\0') {}

std::string_view TokenDecoder::push(TokenId token) {
  if (options_.skip_special_tokens && tokenizer_.is_special(token)) return {};
  using enum text::Utf8Prefix::Kind;
  char* end = text_.data();
  for (const char byte : tokenizer_.bytes(token)) {
    pending_ += byte;  // At most four bytes, which a string holds in place.
    while (!pending_.empty()) {
      const auto [kind, length] = text::scan_utf8(pending_);
      if (kind == unfinished) break;
      end = std::ranges::copy(kind == whole ? std::string_view{pending_} : text::replacement_character, end).out;
      pending_.erase(0, length);
    }
  }
  return {text_.data(), end};
}

std::string_view TokenDecoder::finish() {
  if (pending_.empty()) return {};
  pending_.clear();
  return text::replacement_character;
}

}  // namespace ingot
