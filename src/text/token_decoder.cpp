#include <algorithm>
#include <ingot/tokenizer.hpp>
#include <utility>

#include "io/utf8.hpp"
#include "text/tokenizer_state.hpp"

namespace ingot {
namespace {

constexpr std::size_t max_pending_bytes = 3;

// What a broken character of `length` bytes becomes.
std::string_view replacement_for(const text::Decoder& decoder, std::size_t length) {
  constexpr std::string_view most = "\uFFFD\uFFFD\uFFFD";
  return most.substr(0, (decoder.replaces_each_byte() ? length : 1) * replacement_character.size());
}

}  // namespace

// Each byte of a token can become a U+FFFD, and so can each that was waiting for it. The buffer has that size,
// not merely that capacity, so that a copy of the decoder has it too.
TokenDecoder::TokenDecoder(Tokenizer tokenizer, const DecodeOptions& options)
    : tokenizer_{std::move(tokenizer)},
      options_{options},
      text_((tokenizer_.longest_token() + max_pending_bytes) * replacement_character.size(), '\0') {}

std::string_view TokenDecoder::push(TokenId token) {
  if (options_.skip_special_tokens && tokenizer_.is_special(token)) return {};
  using enum Utf8Prefix::Kind;
  char* end = text_.data();
  const text::Decoder& decoder = tokenizer_.state_->decoder;
  const std::string_view bytes = at_start_ ? decoder.first_bytes(token) : decoder.bytes(token);
  at_start_ = at_start_ && decoder.bytes(token).empty();
  for (const char byte : bytes) {
    pending_ += byte;  // At most four bytes, which a string holds in place.
    while (!pending_.empty()) {
      const auto [kind, length] = scan_utf8(pending_);
      if (kind == unfinished) break;
      end = std::ranges::copy(kind == whole ? std::string_view{pending_} : replacement_for(decoder, length), end).out;
      pending_.erase(0, length);
    }
  }
  return {text_.data(), end};
}

std::string_view TokenDecoder::finish() {
  at_start_ = !options_.continues;
  const std::size_t length = pending_.size();
  pending_.clear();
  return length == 0 ? std::string_view{} : replacement_for(tokenizer_.state_->decoder, length);
}

}  // namespace ingot
