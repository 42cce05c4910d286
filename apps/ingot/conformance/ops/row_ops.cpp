// Norms, activations and RoPE.
#include <limits>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/reference.hpp"

namespace ingot::conformance {
namespace {

using enum ErrorCode;

constexpr float epsilon = 1e-5F;

/// A sum of n terms is off by at most n roundings of their magnitudes. That moves the mean, and by half as much the
/// root of the variance; a few more roundings follow.
Expected normalized(const Array& x, const Array& weight, const Array& bias, bool centred) {
  const std::int64_t width = x.shape[-1];
  const auto n = static_cast<double>(width);
  Expected expected{x.shape};
  for (std::int64_t first = 0; first < x.size(); first += width) {
    double mean = 0;
    double mean_error = 0;
    for (std::int64_t i = 0; centred && i < width; ++i) {
      mean += x[first + i] / n;
      mean_error += std::abs(x[first + i]) * f32_unit;
    }
    double variance = epsilon;
    for (std::int64_t i = 0; i < width; ++i) variance += (x[first + i] - mean) * (x[first + i] - mean) / n;
    const double relative_error = (n / 2 + 8) * f32_unit + mean_error * mean_error / variance;
    for (std::int64_t i = 0; i < width; ++i) {
      const double gain = weight[i] / std::sqrt(variance);
      const double scaled = (x[first + i] - mean) * gain;
      expected.value[first + i] = scaled + bias[i];
      expected.tolerance[first + i] =
          std::abs(gain) * mean_error + std::abs(scaled) * relative_error + std::abs(bias[i]) * f32_unit;
    }
  }
  return expected;
}

class NormKernel : public OpFixture {
 protected:
  void expect_normalized(const Tensor& x) {
    const Tensor weight = random.reals({x.shape()[-1]});
    const Tensor bias = random.reals(weight.shape());
    const Array rows{x};
    const Array none{weight.shape()};
    expect_close(layer_norm(x, weight, bias, epsilon), normalized(rows, Array{weight}, Array{bias}, true));
    expect_close(layer_norm(x, weight, {}, epsilon), normalized(rows, Array{weight}, none, true));
    expect_close(rms_norm(x, weight, epsilon), normalized(rows, Array{weight}, none, false));
  }
};

INGOT_CHECK(NormKernel, NormalizesRowsOfAnyLength) {
  for (const std::int64_t width : cases({0, 1, 2, 7, 16, 17, 65, 771}, {65}))
    expect_normalized(random.reals({2, 3, width}));
  expect_normalized(random.reals({0, 5}));
  expect_normalized(random.reals({5}));
}

INGOT_FULL_CHECK(NormKernel, NormalizesManyRows) {
  for_each_thread_count([&] { expect_normalized(random.reals({515, 67})); });
}

INGOT_FULL_CHECK(NormKernel, KeepsTheVarianceOfARowFarFromZero) {
  expect_normalized(random.reals({3, 37}) + floats({1000}));
}

INGOT_FULL_CHECK(NormKernel, TakesValuesBeyondTheRangeOfF16) { expect_normalized(random.reals({3, 37}, 1e9F)); }

INGOT_FULL_CHECK(NormKernel, AddsEpsilonUnderTheRoot) {
  expect_normalized(random.reals({3, 37}, 1e-3F));
  expect_normalized(Tensor::zeros({3, 37}));
}

using Norm = OpFixture;

INGOT_CHECK(Norm, NamesOperandsThatDoNotFit) {
  const Tensor x = random.reals({2, 3});
  const Tensor weight = random.reals({3});
  expect_error([&] { rms_norm(x, floats({1, 1}), 0); }, invalid_argument, {"rms_norm", "[2]", "[2, 3]"});
  expect_error([&] { layer_norm(x, weight, floats({1}), 0); }, invalid_argument, {"layer_norm", "bias", "[1]"});
  expect_error([&] { rms_norm(x, weight, -1); }, invalid_argument, {"rms_norm", "epsilon is -1"});
}

class ActivationKernel : public OpFixture {
 protected:
  /// Each activation is x times a gate in [0, 1]. The formula for erf is within 1e-7, and a gate takes about 8
  /// roundings.
  static constexpr double gate_error = 1e-7 + 8 * f32_unit;

  void expect_activated(const Tensor& x) {
    const Tensor up = random.reals(x.shape(), 3);
    for (const Activation activation : plain_activations) {
      const Note note{fmt::format("activation {}", static_cast<int>(activation))};
      Expected expected{Array{x}, gate_error};
      expected.value = reference::activate(Array{x}, activation);
      expect_close(activate(x, activation), expected);
    }
    for (const Activation activation : gated_activations) {
      const Note note{fmt::format("activation {}", static_cast<int>(activation))};
      Expected expected{reference::multiply(Array{x}, Array{up}), gate_error + f32_unit};
      expected.value = reference::multiply(reference::activate(Array{x}, activation), Array{up});
      expect_close(activate(x, up, activation), expected);
    }
  }
};

INGOT_CHECK(ActivationKernel, FollowsEachFunctionAtAnyLength) {
  for (const std::int64_t count : cases({0, 1, 15, 16, 17, 1025}, {17})) expect_activated(random.reals({count}, 6));
}

INGOT_FULL_CHECK(ActivationKernel, FollowsEachFunctionAcrossThreads) {
  const CpuThreads threads{3};
  expect_activated(random.reals({3, 5471}, 6));
}

INGOT_FULL_CHECK(ActivationKernel, FollowsEachFunctionAtEveryMagnitude) {
  for (const float limit : {1e-20F, 1e-3F, 30.0F, 200.0F, 1e6F, 1e20F, 1e38F}) {
    expect_activated(random.reals({67}, limit));
  }
}

INGOT_CHECK(ActivationKernel, PassesLargeValuesThroughExactly) {
  for (const float value : {20.625F, 70000.0F, std::numeric_limits<float>::max()}) {
    const std::vector<float> row(19, value);
    for (const Activation activation : plain_activations)
      expect_equal(activate(floats(row), activation).to_vector(), row);
  }
}

INGOT_CHECK(ActivationKernel, PassesANanOn) {
  const std::vector nans(19, std::numeric_limits<float>::quiet_NaN());
  for (const Activation activation : plain_activations) {
    expect_equal(activate(floats(nans), activation).to_vector(), nans);
  }
}

struct Activate {};

INGOT_CHECK(Activate, RefusesTheWrongOperands) {
  const Tensor x = floats({1});
  expect_error([&] { activate(x, Activation::swiglu); }, invalid_argument, {"activate", "two tensors"});
  expect_error([&] { activate(x, x, Activation::gelu); }, invalid_argument, {"activate", "one tensor"});
  expect_error([&] { activate(x, floats({1, 2}), Activation::geglu); }, invalid_argument, {"[1]", "[2]"});
}

using RopeKernel = OpFixture;

INGOT_CHECK(RopeKernel, GivesTheCosinesThenTheSinesOfEachPosition) {
  const std::vector<std::int32_t> positions{0, 1, 17, 131071};
  const std::vector<float> frequencies{1, 0.3F, 1e-4F};
  Expected expected{Shape{4, 2, 3}};
  for (std::int64_t i = 0; i < expected.value.size(); ++i) {
    const double angle = positions[i / 6] * static_cast<double>(frequencies[i % 3]);
    expected.value[i] = i % 6 < 3 ? std::cos(angle) : std::sin(angle);
    expected.tolerance[i] = (angle + 2) * f32_unit;  // The angle is rounded to f32.
  }
  expect_close(rope_rotations(indices(positions), floats(frequencies)), expected);
}

INGOT_CHECK(RopeKernel, PairsEachElementWithTheOneHalfAHeadLater) {
  for (const Shape& shape : {Shape{0, 2, 4}, {2, 0, 4}, {2, 2, 0}, {1, 1, 2}, {3, 2, 32}, {131, 3, 70}}) {
    if (is_quick() && shape[0] > 3) continue;
    const std::int64_t half = shape[2] / 2;
    const Tensor x = random.integers(shape);
    const Tensor rotations = random.integers({shape[0], 2, half});
    const Array heads{x};
    const Array factors{rotations};
    const Array expected = reference::tabulate(reference::sizes_of(heads), [&](const reference::Index& i) {
      using reference::element;
      const double partner = element(heads, {i[0], i[1], (i[2] + half) % shape[2]});
      return element(heads, i) * element(factors, {i[0], 0, i[2] % half}) +
             (i[2] < half ? -partner : partner) * element(factors, {i[0], 1, i[2] % half});
    });
    expect_exactly(rope(x, rotations), expected);
  }
}

using Rope = OpFixture;

INGOT_CHECK(Rope, NamesOperandsThatDoNotFit) {
  const Tensor rotations = rope_rotations(indices({0, 1}), floats({1}));
  expect_error([&] { rope(random.reals({2, 1, 1}), rotations); }, invalid_argument, {"rope", "[2, 1, 1]"});
  expect_error([&] { rope(random.reals({3, 1, 2}), rotations); }, invalid_argument, {"rope", "[2, 2, 1]"});
  expect_error([&] { rope_rotations(indices({0}), rotations); }, invalid_argument, {"rope_rotations", "vectors"});
  expect_error([&] { rope_rotations(floats({0}), floats({1})); }, unsupported, {"rope_rotations", "f32 [1]"});
}

}  // namespace
}  // namespace ingot::conformance
