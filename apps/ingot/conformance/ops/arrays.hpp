#pragma once

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <ingot/ops.hpp>
#include <limits>
#include <random>
#include <string>
#include <vector>

namespace ingot::conformance {

/// The largest relative error of one rounding.
inline constexpr double f32_unit = 0x1p-24;
inline constexpr double bf16_unit = 0x1p-8;

inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();

inline constexpr std::array plain_activations{Activation::gelu, Activation::gelu_tanh, Activation::silu,
                                              Activation::relu};
inline constexpr std::array gated_activations{Activation::geglu, Activation::geglu_tanh, Activation::swiglu};

/// A tensor in double precision, for references.
struct Array {
  explicit Array(const Shape& sizes) : shape{sizes}, values(static_cast<std::size_t>(sizes.count())) {}

  explicit Array(const Tensor& tensor) : shape{tensor.shape()} {
    const std::vector<float> elements = convert(tensor, ElementType::f32).to_vector();
    values.assign(elements.begin(), elements.end());
  }

  std::int64_t size() const { return shape.count(); }
  double& operator[](std::int64_t i) { return values[i]; }
  double operator[](std::int64_t i) const { return values[i]; }

  Shape shape;
  std::vector<double> values;
};

/// What a result should be, and how far rounding may take each element from it.
struct Expected {
  explicit Expected(const Shape& shape) : value{shape}, tolerance{shape} {}

  /// Each element within `relative` times its own magnitude.
  Expected(const Array& exact, double relative) : value{exact}, tolerance{exact} {
    for (double& bound : tolerance.values) bound = std::abs(bound) * relative;
  }

  Array value;
  Array tolerance;
};

/// Describes the first element that is out of bounds, as a NaN always is; empty if there is none.
inline std::string first_difference(const Tensor& result, const Expected& expected) {
  const Array actual{result};
  if (actual.shape != expected.value.shape) {
    return fmt::format("the shape is {}, not {}", to_string(actual.shape), to_string(expected.value.shape));
  }
  for (std::int64_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected.value[i]) <= expected.tolerance[i]) continue;
    return fmt::format("element {} of {} is {:.9g}, not within {:.3g} of {:.9g}", i, to_string(actual.shape), actual[i],
                       expected.tolerance[i], expected.value[i]);
  }
  return {};
}

inline Tensor floats(const std::vector<float>& values) { return Tensor::from(values, {std::ssize(values)}); }
inline Tensor indices(const std::vector<std::int32_t>& values) { return Tensor::from(values, {std::ssize(values)}); }

/// The same f32 tensors in every run, on every platform.
class RandomTensors {  // NOLINT(bugprone-random-generator-seed): predictable on purpose
 public:
  /// In [-limit, limit).
  Tensor reals(const Shape& shape, float limit = 1) {
    return fill(shape, [=](std::uint32_t bits) { return (static_cast<float>(bits >> 8) * 0x1p-23F - 1) * limit; });
  }

  /// From -8 to 8. Even bf16 holds them, and f32 holds sums of their products, so that nothing is ever rounded.
  Tensor integers(const Shape& shape) {
    return fill(shape, [](std::uint32_t bits) { return static_cast<float>(bits % 17) - 8; });
  }

 private:
  template <class Draw>
  Tensor fill(const Shape& shape, Draw draw) {
    std::vector<float> values(static_cast<std::size_t>(shape.count()));
    for (float& value : values) value = draw(static_cast<std::uint32_t>(engine_()));
    return Tensor::from(values, shape);
  }

  std::mt19937 engine_;
};

}  // namespace ingot::conformance
