#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "ops/cpu/lowering.hpp"

namespace ingot::cpu {

/// The pairs of a token and an expert, sorted by expert in a workspace. A place is a number in that order.
/// Pairs whose id names no matrix come last, as those of one more expert.
class SortedPairs {
 public:
  static std::int64_t words_for(std::int64_t pairs, std::int64_t experts) { return pairs + 2 * experts + 4; }

  SortedPairs(const Tensor& ids, std::int64_t experts, std::int64_t first_expert, const Tensor& workspace)
      : ids_{data_of<std::int32_t>(ids)},
        count_{ids.shape().count()},
        experts_{experts},
        first_expert_{first_expert},
        order_{data_of<std::int32_t>(workspace)},
        starts_{order_ + count_},
        used_{starts_ + experts + 3} {}

  std::int64_t count() const { return count_; }
  std::int64_t experts() const { return experts_; }
  std::int64_t pair_at(std::int64_t place) const { return order_[place]; }
  Interval places_of(std::int64_t expert) const { return {starts_[expert], starts_[expert + 1]}; }

  std::int64_t expert_of(std::int64_t pair) const {
    const std::int64_t expert = ids_[pair] - first_expert_;
    return expert >= 0 && expert < experts_ ? expert : experts_;
  }

  /// The experts that have pairs, in order.
  std::span<const std::int32_t> used() const { return {used_ + 1, used_ + 1 + *used_}; }

  Task sorting() const {
    return {1, [*this](const Piece& /*piece*/) {
              std::fill_n(starts_, experts_ + 3, 0);
              for (std::int64_t pair = 0; pair < count_; ++pair) ++starts_[expert_of(pair) + 2];
              *used_ = 0;
              for (std::int32_t expert = 0; expert < experts_; ++expert) {
                if (starts_[expert + 2] > 0) used_[++*used_] = expert;
              }
              std::partial_sum(starts_, starts_ + experts_ + 3, starts_);
              for (std::int32_t pair = 0; pair < count_; ++pair) order_[starts_[expert_of(pair) + 1]++] = pair;
            }};
  }

 private:
  const std::int32_t* ids_;
  std::int64_t count_;
  std::int64_t experts_;
  std::int64_t first_expert_;
  std::int32_t* order_;
  std::int32_t* starts_;
  std::int32_t* used_;  ///< Their number comes first.
};

}  // namespace ingot::cpu
