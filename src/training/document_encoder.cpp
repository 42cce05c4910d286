// A tokenizer treats both ends of a text specially: it may put a space before it, and the last word may be cut off. So
// stretches are encoded with an overlap, and joined at a place within it around which both have the same tokens.
#include "training/document_encoder.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "io/utf8.hpp"

namespace ingot::training {
namespace {

constexpr std::size_t overlap_bytes = 2048;
constexpr std::size_t least_agreeing_tokens = 16;

}  // namespace

DocumentEncoder::DocumentEncoder(Tokenizer tokenizer, std::vector<TokenId> end_tokens, Sink sink)
    : tokenizer_{std::move(tokenizer)},
      before_{tokenizer_.start_tokens()},
      after_{tokenizer_.closing_tokens()},
      end_tokens_{std::move(end_tokens)},
      sink_{std::move(sink)} {}

void DocumentEncoder::add(std::string_view text) {
  waiting_ += text;
  // Where no joint is found, as in one endless word, this keeps the work linear.
  if (2 * waiting_.size() >= text_.size()) take_in_waiting();
}

void DocumentEncoder::finish(bool is_record) {
  if (!waiting_.empty()) take_in_waiting();
  if (!tokens_.empty()) {
    const bool lacks_end = !has_end_token();
    if (lacks_end) tokens_.insert(tokens_.end(), after_.begin(), after_.end());
    if (lacks_end && is_record && after_.empty() && !end_tokens_.empty()) tokens_.push_back(end_tokens_.front());
    give(tokens_.size());
  }
  text_.clear();
  tokens_.clear();
  given_ = 0;
  has_started_ = false;
}

std::vector<TokenId> DocumentEncoder::encode(std::string_view text) const {
  return tokenizer_.encode(text, {.add_special_tokens = false});
}

void DocumentEncoder::take_in_waiting() {
  if (!splice_waiting()) tokens_ = encode(text_.append(waiting_));
  waiting_.clear();
}

bool DocumentEncoder::splice_waiting() {
  if (text_.size() < 4 * overlap_bytes) return false;
  std::size_t start = text_.size() - overlap_bytes;
  while (is_continuation(text_[start])) ++start;
  std::string next_text = text_.substr(start);
  const std::vector<TokenId> overlap = encode(next_text);
  std::vector<TokenId> next_tokens = encode(next_text.append(waiting_));

  // Of the overlap's own tokens, those from `first` on are also this stretch's, and those before `end` the next one's.
  const auto backwards = std::views::reverse(overlap);
  const auto first =
      static_cast<std::size_t>(backwards.end() - std::ranges::mismatch(backwards, std::views::reverse(tokens_)).in1);
  const auto end = static_cast<std::size_t>(std::ranges::mismatch(overlap, next_tokens).in1 - overlap.begin());
  if (end < first + least_agreeing_tokens) return false;
  const std::size_t joint = (first + end) / 2;
  give(tokens_.size() - (overlap.size() - joint));
  text_ = std::move(next_text);
  tokens_ = std::move(next_tokens);
  given_ = joint;
  return true;
}

void DocumentEncoder::give(std::size_t end) {
  const std::span<const TokenId> tokens = std::span{tokens_}.first(end).subspan(given_);
  const bool has_own_start = std::ranges::mismatch(before_, tokens).in1 == before_.end();
  if (!std::exchange(has_started_, true) && !has_own_start) sink_(before_);
  sink_(tokens);
}

/// Chat markup often has a line break after it.
bool DocumentEncoder::has_end_token() const {
  const auto is_end = [this](TokenId token) {
    return std::ranges::count(end_tokens_, token) > 0 || (!after_.empty() && token == after_.back());
  };
  const auto last = std::ranges::find_if(std::views::reverse(tokens_), [&](TokenId token) {
    return is_end(token) || tokenizer_.bytes(token).find_first_not_of(" \t\r\n") != std::string_view::npos;
  });
  return last != tokens_.rend() && is_end(*last);
}

}  // namespace ingot::training
