#include "training/windows.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace ingot::training {
namespace {

constexpr std::int64_t most_held_out = 32;
constexpr std::int64_t windows_per_held_out = 20;
constexpr std::int64_t fewest_to_spare_one = 5;

std::int64_t usual_length(std::int64_t longest, std::int64_t tokens) {
  const std::int64_t shortest = std::clamp<std::int64_t>((tokens - 1) / 2, 1, 32);
  return std::min({std::max((tokens - 1) / windows_per_held_out, shortest), longest, std::int64_t{512}});
}

}  // namespace

Windows::Windows(const TokenizedData& data, const TrainingOptions& options, std::int64_t longest)
    : data_{&data}, length_{options.context.value_or(usual_length(longest, data.tokens().size()))} {
  const std::int64_t tokens = data.tokens().size();
  if (tokens <= length_) {
    fail(ErrorCode::bad_file, "{}: it has {} tokens, but one sequence takes {}", options.data.string(), tokens,
         length_ + 1);
  }
  const std::int64_t given = std::max<std::int64_t>(1, std::ssize(data.start_tokens()));  // Not predicted.
  require(length_ >= given, "train: the context is {}, but the model's start tokens alone are {}", length_, given);
  stride_ = length_ + 1 - given;
  const std::int64_t whole = (tokens - given) / stride_;
  held_out_ =
      whole < fewest_to_spare_one ? 0 : std::clamp<std::int64_t>(whole / windows_per_held_out, 1, most_held_out);
  trained_tokens_ = tokens - given - held_out_ * stride_;
  trained_ = divide_up(trained_tokens_, stride_);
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
