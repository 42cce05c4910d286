#include "tensor/formats/rotation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tensor/conversion.hpp"

namespace ingot::quantized {
namespace {

/// A column that is quiet in the sample may be loud in other rows, so no spread lies further than this from the mean.
constexpr float spread_range = 8;

/// An input that was quiet in one text may be loud in another, so each counts as this much more than it was.
constexpr float least_input_square = 0.02F;

/// The signs of a group's spreads. They keep H from gathering a constant part of a row into one large level.
constexpr std::uint64_t spread_signs = 0x9E3779B97F4A7C15U;

/// A row that is far larger than most counts for less, since its share of the means would swamp the others.
std::vector<float> column_means(std::span<const float> sample, std::size_t depth) {
  std::vector<float> squares;
  for (std::size_t first = 0; first < sample.size(); first += depth) {
    const std::span row = sample.subspan(first, depth);
    const float sum = std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0F);
    squares.push_back(std::isnan(sum) ? 0 : sum);  // A NaN has no place in an order.
  }
  std::vector<float> ordered = squares;
  std::ranges::sort(ordered);
  const float usual_limit = 4 * ordered[(ordered.size() - 1) / 2];

  std::vector<float> means(depth);
  float total = 0;
  for (std::size_t row = 0; row < squares.size(); ++row) {
    const float share = squares[row] > usual_limit ? usual_limit / squares[row] : 1;
    for (std::size_t i = 0; i < depth; ++i) means[i] += share * sample[row * depth + i];
    total += share;
  }
  for (float& mean : means) mean /= total;
  return means;
}

/// Around the means, and in no particular unit. Each row counts the same, however large it is.
std::vector<float> column_deviations(std::span<const float> sample, std::span<const float> means) {
  std::vector<float> sums(means.size());
  std::vector<float> squares(means.size());
  for (std::size_t first = 0; first < sample.size(); first += means.size()) {
    std::ranges::transform(sample.subspan(first, means.size()), means, squares.begin(),
                           [](float weight, float mean) { return (weight - mean) * (weight - mean); });
    const float share = 1 / std::reduce(squares.begin(), squares.end());
    if (!std::isnormal(share)) continue;
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += share * squares[i];
  }
  for (float& sum : sums) sum = std::sqrt(sum);
  return sums;
}

}  // namespace

void hadamard(std::span<float, group_size> values) {
  for (std::size_t stride = 1; stride < values.size(); stride *= 2) {
    for (std::size_t run = 0; run < values.size(); run += 2 * stride) {
      for (std::size_t i = run; i < run + stride; ++i) {
        const float difference = values[i] - values[i + stride];
        values[i] += values[i + stride];
        values[i + stride] = difference;
      }
    }
  }
}

// The error of a product grows with the length of x * spread times that of a row / spread. That is least where a
// spread is the root of its column's deviation over its input's. Unknown inputs are taken to fall as deviations rise.
std::vector<Column> fit_columns(std::span<const float> sample, std::int64_t depth,
                                std::span<const float> input_squares) {
  const auto mean_of = [](std::span<const float> x) {
    return std::reduce(x.begin(), x.end()) / static_cast<float>(x.size());
  };
  const std::vector<float> means = column_means(sample, depth);
  const std::vector<float> deviations = column_deviations(sample, means);
  const float usual = mean_of(deviations);
  const float usual_square = input_squares.empty() ? 0 : mean_of(input_squares);
  std::vector<Column> columns(round_up(depth, group_size));
  for (std::int64_t i = 0; i < depth; ++i) {
    float spread = usual > 0 ? std::clamp(deviations[i] / usual, 1 / spread_range, spread_range) : 1;
    if (std::isnormal(usual_square)) {
      spread = std::sqrt(spread / std::sqrt(input_squares[i] / usual_square + least_input_square));
    }
    const bool is_negative = ((spread_signs >> (i % group_size)) & 1U) != 0;
    columns[i] = {tensor::round_to_bf16(is_negative ? -spread : spread), tensor::round_to_bf16(means[i])};
  }
  return columns;
}

}  // namespace ingot::quantized
