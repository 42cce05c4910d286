#include "ops/cpu/feedback.hpp"

#include <algorithm>
#include <cmath>
#include <ingot/ops.hpp>

#include "ops/cpu/parallel.hpp"
#include "ops/hadamard.hpp"

namespace ingot::cpu {
namespace {

using quantized::group_size;

/// Those of H(x * spread).
std::vector<float> rotated_moments(const Tensor& moments, std::span<const quantized::Column> columns) {
  const DeviceScope scope{Device::cpu()};
  const std::int64_t size = std::ssize(columns);
  std::vector<float> spreads(size);
  std::ranges::transform(columns, spreads.begin(),
                         [](quantized::Column own) { return static_cast<float>(own.spread); });
  const auto rotated_rows = [&](Tensor x) {
    const std::int64_t padding = size - x.shape()[1];
    if (padding > 0) x = concatenate({x, Tensor::zeros(x.shape().with(1, padding))}, 1);
    return ops::hadamard_transform(x * Tensor::from(spreads, {size}), group_size);
  };
  return rotated_rows(transpose(rotated_rows(moments))).to_vector();
}

}  // namespace

Feedback::Feedback(const Tensor& moments, std::span<const quantized::Column> columns, float damping)
    : size_{std::ssize(columns)}, shares_{rotated_moments(moments, columns)}, groups_(size_ / group_size) {
  double trace = 0;
  for (std::int64_t i = 0; i < size_; ++i) trace += shares_[i * (size_ + 1)];
  const auto unit = static_cast<float>(static_cast<double>(size_) / trace);
  for (float& moment : shares_) moment = std::isnormal(unit) ? moment * unit : 0;
  for (std::int64_t i = 0; i < size_; ++i) shares_[i * (size_ + 1)] += damping;

  // The transpose of U, as far as it is known.
  const Buffer memory{Device::cpu(), shares_.size() * sizeof(float)};
  const Panels finished{address_of(memory), ElementType::f32, size_};
  for (std::int64_t group = 0; group < std::ssize(groups_); ++group) {
    subtract_earlier_rows(group, finished);
    factor_rows(group, damping / 2);
    for (std::int64_t done = group * group_size; done < (group + 1) * group_size; ++done) {
      for (std::int64_t later = (group + 1) * group_size; later < size_; later += panel_rows) {
        std::copy_n(&shares_[done * size_ + later], panel_rows, &finished.at<float>(later, done));
      }
    }
  }
  run_in_parallel("feedback", std::ssize(groups_), [this](std::int64_t group) { turn_into_shares(group); });
}

void Feedback::subtract_earlier_rows(std::int64_t group, const Panels& finished) {
  const std::int64_t first = group * group_size;
  if (first == 0) return;
  std::vector<float> above(group_size * first);
  kernels().transpose_words(&shares_[first], size_, above.data(), first, first, group_size);
  for (float& value : above) value = -value;
  run_in_parallel("feedback", std::ssize(groups_) - group, [&](std::int64_t i) {
    const Rows<float> part = block(group).from(0, i * group_size);
    multiply(
        {{above.data(), first}, finished.from(first + i * group_size, 0), part, part, group_size, group_size, first});
  });
}

// Only rounding in f32 can bring a pivot below the damping.
void Feedback::factor_rows(std::int64_t group, float least_pivot) {
  const Rows<float> rows = block(group);
  const std::int64_t width = size_ - group * group_size;
  for (std::int64_t row = 0; row < group_size; ++row) {
    for (std::int64_t earlier = 0; earlier < row; ++earlier) {
      kernels().add_scaled(rows[earlier], -rows[earlier][row], rows[row], width);
    }
    rows[row][row] = std::max(rows[row][row], least_pivot);
    const float inverse_root = 1 / std::sqrt(rows[row][row]);
    for (float& value : std::span{rows[row], rows[row] + width}) value *= inverse_root;
  }
}

// Past the group, the shares are the inverse of its own part of U times the rest of its rows.
void Feedback::turn_into_shares(std::int64_t group) {
  const Rows<float> rows = block(group);
  const std::int64_t later = size_ - (group + 1) * group_size;
  GroupFeedback& own = groups_[group];
  for (std::int64_t row = group_size - 1; row >= 0; --row) {
    const float inverse = 1 / rows[row][row];
    float* rest = rows[row] + group_size;
    own.costs[row] = rows[row][row] * rows[row][row];
    for (std::int64_t column = row + 1; column < group_size; ++column) {
      own.shares[row * group_size + column] = rows[row][column] * inverse;
      kernels().add_scaled(rows[column] + group_size, -rows[row][column], rest, later);
    }
    for (float& share : std::span{rest, rest + later}) share *= inverse;
  }
}

}  // namespace ingot::cpu
