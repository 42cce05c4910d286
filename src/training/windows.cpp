#include "training/windows.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace ingot::training {

// A short text is cut in twenty.
std::int64_t usual_window(const TokenizedData& data, std::int64_t longest) {
  const std::int64_t labels = data.tokens().size() - 1;
  return std::min({std::max(labels / 20, std::clamp<std::int64_t>(labels / 2, 1, 32)), longest, std::int64_t{512}});
}

Windows::Windows(const TokenizedData& data, std::int64_t length, bool holds_out) : data_{&data}, length_{length} {
  const std::int64_t tokens = data.tokens().size();
  if (tokens <= length_) {
    fail(ErrorCode::bad_file, "{}: it has {} tokens, but one sequence takes {}", data.file().string(), tokens,
         length_ + 1);
  }
  const std::int64_t given = std::max<std::int64_t>(1, std::ssize(data.start_tokens()));  // Not predicted.
  require(length_ >= given, "train: the context is {}, but the model's start tokens alone are {}", length_, given);
  stride_ = length_ + 1 - given;
  held_out_ = holds_out ? usual_held_out((tokens - given) / stride_) : 0;
  trained_tokens_ = tokens - given - held_out_ * stride_;
  trained_ = divide_up(trained_tokens_, stride_);
}

void Windows::append(std::int64_t example, Batch& batch) const {
  const std::vector<TokenId> tokens = read(example);
  batch.inputs.insert(batch.inputs.end(), tokens.begin(), tokens.end() - 1);
  batch.labels.insert(batch.labels.end(), tokens.begin() + 1, tokens.end());
}

Batch Windows::largest_batch(std::int64_t count) const {
  const std::vector<std::int32_t> tokens(count * length_);
  return {.inputs = tokens, .labels = tokens, .seeds = std::vector<std::uint64_t>(count)};
}

std::vector<TokenId> Windows::read(std::int64_t window) const {
  // The last window to train on overlaps the one before it, so that no token goes unused.
  const std::int64_t first = window < trained_ - 1 ? window * stride_ : trained_tokens_ + (window - trained_) * stride_;
  const TokenStore& store = data_->tokens();
  std::vector<TokenId> tokens(length_ + 1);
  store.read(first, tokens);

  const std::vector<TokenId>& start = data_->start_tokens();
  const std::span text = std::span{tokens}.subspan(start.size());
  if (start.empty() || std::ranges::mismatch(start, text).in1 != start.end()) {
    std::ranges::copy(start, tokens.begin());  // Over tokens that the window before has predicted.
    return tokens;
  }
  // A document starts here. The window reads on in place of a second start, and after the last token comes the first.
  tokens.erase(tokens.begin(), tokens.begin() + std::ssize(start));
  for (std::int64_t next = first + length_ + 1; std::ssize(tokens) <= length_; ++next) {
    store.read(next % store.size(), {&tokens.emplace_back(), 1});
  }
  return tokens;
}

}  // namespace ingot::training
