#include "text/incremental_encoder.hpp"

#include <algorithm>
#include <utility>

#include "base/access.hpp"

namespace ingot::text {

IncrementalEncoder::IncrementalEncoder(Tokenizer tokenizer) : tokenizer_{std::move(tokenizer)} {
  constexpr std::size_t next_character = 4;
  for (const auto& entry : detail::Access::state(tokenizer_)->added_tokens.by_content()) {
    reach_ = std::max(reach_, entry.first.size() + next_character);
  }
}

const std::vector<TokenId>& IncrementalEncoder::encode(std::string_view text, const std::vector<TextRange>& plain,
                                                       std::optional<std::int64_t> context) {
  // A cut holds if the token after it is found again, and that token ends before the next cut.
  const std::size_t shared = shared_bytes(text, plain);
  while (!cuts_.empty() && cuts_.back().offset + reach_ > shared) cuts_.pop_back();
  if (!cuts_.empty()) cuts_.pop_back();
  const Cut start = cuts_.empty() ? Cut{} : cuts_.back();
  if (!cuts_.empty()) cuts_.pop_back();

  EncodeOptions options{.add_special_tokens = false, .context = context};
  for (auto range = std::ranges::upper_bound(plain, start.offset, {}, &TextRange::end); range != plain.end(); ++range) {
    options.plain.push_back({std::max(range->begin, start.offset) - start.offset, range->end - start.offset});
  }
  text_.resize(start.offset);  // All that is known, should the rest be refused.
  std::vector<Cut> cuts;
  const std::vector<TokenId> rest =
      detail::Access::state(tokenizer_)->encode(text.substr(start.offset), options, &cuts);

  for (const Cut& cut : cuts) cuts_.push_back({start.offset + cut.offset, start.tokens + cut.tokens});
  tokens_.resize(start.tokens);
  tokens_.insert(tokens_.end(), rest.begin(), rest.end());
  text_ += text.substr(start.offset);
  plain_ = plain;
  return tokens_;
}

std::size_t IncrementalEncoder::shared_bytes(std::string_view text, const std::vector<TextRange>& plain) const {
  std::size_t shared = text.starts_with(text_) ? text_.size() : std::ranges::mismatch(text, text_).in1 - text.begin();
  const auto [now, before] = std::ranges::mismatch(plain, plain_);
  if (now != plain.end()) shared = std::min(shared, now->begin);
  if (before != plain_.end()) shared = std::min(shared, before->begin);
  return shared;
}

}  // namespace ingot::text
