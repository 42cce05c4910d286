#pragma once

#include <cstdint>
#include <ingot/tensor.hpp>
#include <span>
#include <vector>

#include "ops/cpu/integer_operands.hpp"
#include "ops/cpu/product.hpp"

namespace ingot::cpu {

/// How the columns of a rotated matrix make up for each other's rounding, given the second moments M of its inputs.
///
/// An error e in a row costs e M eᵀ. With M = Uᵀ U and U upper triangular, that is the sum over the columns j of
/// (e[j] U[j, j] + the sum over later k of e[k] U[j, k])². So the columns are rounded from the last to the first, and
/// each aims at what cancels its term.
class Feedback {
 public:
  /// `moments` is f32 [depth, depth] on the CPU. `damping` times their mean square is added to each input's.
  Feedback(const Tensor& moments, std::span<const quantized::Column> columns, float damping);

  const GroupFeedback& within(std::int64_t group) const { return groups_[group]; }

  /// [64, the columns after the group]: the share of each one's error that the group's targets take on.
  Rows<const float> from_later(std::int64_t group) const {
    return {&shares_[group * quantized::group_size * (size_ + 1) + quantized::group_size], size_};
  }

 private:
  Rows<float> block(std::int64_t group) { return {&shares_[group * quantized::group_size * (size_ + 1)], size_}; }

  void subtract_earlier_rows(std::int64_t group, const Panels& finished);
  void factor_rows(std::int64_t group, float least_pivot);
  void turn_into_shares(std::int64_t group);

  std::int64_t size_;
  std::vector<float> shares_;  ///< [size, size]. From the diagonal on, it is M, then U, and at last the shares.
  std::vector<GroupFeedback> groups_;
};

}  // namespace ingot::cpu
