#pragma once

#include <numeric>

#include "conformance/check.hpp"
#include "conformance/ops/reference.hpp"

// What to expect of a quantized matrix. Each group of a row is `mean + spread * H(scale * levels)`.
namespace ingot::conformance {

struct QuantizedFormat {
  const char* name;
  Weights weights;
  int least_bits;
  double error;  ///< Relative RMS, on bell-shaped values.
};

inline constexpr std::array quantized_formats{
    QuantizedFormat{"q4", Weights::q4, 0, 0.09}, QuantizedFormat{"q5", Weights::q5, 0, 0.045},
    QuantizedFormat{"q6", Weights::q6, 0, 0.023}, QuantizedFormat{"q7", Weights::q4, 7, 0.013},
    QuantizedFormat{"q8", Weights::q8, 0, 0.008}};

/// Bounds on what the rounding of x adds to a product, from the lengths X of a group of x * spread and W of a group of
/// (weights - mean) / spread. H stretches by 8, so H(x * spread) is 8 X long and scale * levels is W / 8. The CPU
/// rounds the first in the least steps that keep a strand of 16 within a length of 179, and the sizes of a pair within
/// a sum of 127. A strand is at most 8 X long, and a pair, which seldom decides, adds up to at most sqrt(2) * 8 X.
namespace input_rounding {

inline constexpr double usual_step = 8.0 / 179;
inline constexpr double greatest_step = std::numbers::sqrt2 * 8 / 127;

/// Times the sum of X W: 64 errors of half a step are 4 steps long.
inline constexpr double worst = 4 * greatest_step / 8;

/// Times the root of the sum of (X W)², for errors that are even within a step and independent of the weights.
inline double deviation(double step) { return step / std::sqrt(12.0) / 8; }

}  // namespace input_rounding

/// How x relates to the weights: at random, in any way, or not at all since both sides round it alike.
enum class InputError { random, worst, none };

class QuantizedMatrix {
 public:
  QuantizedMatrix(const Tensor& matrix, const QuantizedFormat& format)
      : packed{pack(matrix, format.weights, {format.least_bits})}, weights{all_rows(packed)} {
    measure_columns(Array{matrix});
  }

  /// The x whose transform is parallel to the levels of a row.
  std::vector<float> parallel_to(std::int64_t row) const {
    std::vector<float> x(depth());
    for (std::int64_t i = 0; i < depth(); ++i) {
      x[i] = static_cast<float>((weights[row * depth() + i] - means_[i]) / (spreads_[i] * spreads_[i]));
    }
    return x;
  }

  /// Over the groups of one result.
  struct Sizes {
    double sum = 0;      ///< Of X W.
    double squares = 0;  ///< Of (X W)².
    double shift = 0;    ///< Of |x * mean|.
  };

  std::vector<Sizes> sizes_of(const Array& x) const {
    const Array inputs = group_lengths(x, [&](double value, std::int64_t i) { return value * spreads_[i]; });
    const Array rows = group_lengths(weights, [&](double value, std::int64_t i) {
      return (std::abs(value - means_[i]) + bf16_unit * std::abs(means_[i])) / spreads_[i];
    });
    std::vector<Sizes> sizes;
    const std::int64_t groups = rows.shape[1];
    for (std::int64_t token = 0; token < x.shape[0]; ++token) {
      double shift = 0;
      for (std::int64_t i = 0; i < depth(); ++i) shift += std::abs(x[token * depth() + i] * means_[i]);
      for (std::int64_t row = 0; row < rows.shape[0]; ++row) {
        Sizes& result = sizes.emplace_back(Sizes{.shift = shift});
        for (std::int64_t group = 0; group < groups; ++group) {
          const double size = inputs[token * groups + group] * rows[row * groups + group];
          result.sum += size;
          result.squares += size * size;
        }
      }
    }
    return sizes;
  }

  /// In f32 a term is rounded once for each addition, and a few times on its way through H, here and in `embedding`.
  Expected product(const Array& x, InputError error = InputError::random) const {
    constexpr double other_roundings = 24;
    constexpr double deviations = 6;
    Expected expected{reference::linear(x, weights), 0};
    const std::vector<Sizes> all_sizes = sizes_of(x);
    for (std::int64_t i = 0; i < expected.value.size(); ++i) {
      const Sizes& sizes = all_sizes[i];
      expected.tolerance[i] = (static_cast<double>(depth()) + other_roundings) * f32_unit * (sizes.sum + sizes.shift);
      if (device() != Device::cpu() || error == InputError::none) continue;
      const double usual = input_rounding::deviation(input_rounding::greatest_step) * std::sqrt(sizes.squares);
      expected.tolerance[i] += error == InputError::worst ? input_rounding::worst * sizes.sum : deviations * usual;
    }
    return expected;
  }

  Tensor packed;
  Array weights;  ///< That it stands for.

 private:
  static Tensor all_rows(const Tensor& table) {
    std::vector<std::int32_t> ids(table.shape()[0]);
    std::iota(ids.begin(), ids.end(), 0);
    return embedding(table, indices(ids));
  }

  std::int64_t depth() const { return weights.shape[1]; }

  /// Of `term(value, column)`, as [rows, groups].
  template <class Term>
  Array group_lengths(const Array& matrix, const Term& term) const {
    constexpr std::int64_t group_size = 64;
    const std::int64_t groups = (depth() + group_size - 1) / group_size;
    Array lengths{Shape{matrix.shape[0], groups}};
    for (std::int64_t i = 0; i < matrix.size(); ++i) {
      const double value = term(matrix[i], i % depth());
      lengths[i / depth() * groups + i % depth() / group_size] += value * value;
    }
    for (double& length : lengths.values) length = std::sqrt(length);
    return lengths;
  }

  /// A spread is the column's deviation, within a factor of 8 of the usual one. Each row counts the same.
  void measure_columns(const Array& matrix) {
    constexpr double spread_range = 8;
    means_.resize(depth());
    spreads_.resize(depth());
    const auto rows = static_cast<double>(matrix.shape[0]);
    for (std::int64_t i = 0; i < matrix.size(); ++i) means_[i % depth()] += matrix[i] / rows;
    std::vector<double> squares(depth());
    for (std::int64_t first = 0; first < matrix.size(); first += depth()) {
      for (std::int64_t i = 0; i < depth(); ++i) squares[i] = std::pow(matrix[first + i] - means_[i], 2);
      const double total = std::reduce(squares.begin(), squares.end());
      for (std::int64_t i = 0; total > 0 && i < depth(); ++i) spreads_[i] += squares[i] / total;
    }
    for (double& spread : spreads_) spread = std::sqrt(spread);
    const double usual = std::reduce(spreads_.begin(), spreads_.end()) / static_cast<double>(depth());
    for (double& spread : spreads_) spread = usual > 0 ? std::clamp(spread / usual, 1 / spread_range, spread_range) : 1;
  }

  std::vector<double> means_;
  std::vector<double> spreads_;
};

}  // namespace ingot::conformance
