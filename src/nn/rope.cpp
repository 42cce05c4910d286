#include <algorithm>
#include <cmath>
#include <ingot/attention.hpp>
#include <numbers>
#include <vector>

#include "base/fail.hpp"

namespace ingot {
namespace {

// A far position multiplies any error in a frequency, so they are rounded to f32 wherever transformers rounds them.
float scaled(float frequency, const RopeOptions& options) {
  const float slowed = frequency / static_cast<float>(options.factor);
  switch (options.scaling) {
    case RopeScaling::none: return frequency;
    case RopeScaling::linear: return slowed;
    case RopeScaling::llama3: break;
  }
  const double turns = static_cast<double>(options.original_context) * frequency / (2 * std::numbers::pi);
  if (turns <= options.low_frequency_factor) return slowed;
  if (turns >= options.high_frequency_factor) return frequency;
  const double blend =
      (turns - options.low_frequency_factor) / (options.high_frequency_factor - options.low_frequency_factor);
  return static_cast<float>(std::lerp(slowed, frequency, blend));
}

}  // namespace

Rope::Rope(const RopeOptions& options, Device device) {
  require(options.head_size > 0 && options.head_size % 2 == 0,
          "Rope: the head size is {}, but must be even and positive", options.head_size);
  require(options.theta > 0 && options.factor > 0, "Rope: theta ({}) and the factor ({}) must be positive",
          options.theta, options.factor);
  std::vector<float> frequencies(options.head_size / 2);
  for (std::size_t i = 0; i < frequencies.size(); ++i) {
    const float exponent = static_cast<float>(2 * i) / static_cast<float>(options.head_size);
    frequencies[i] = scaled(1 / static_cast<float>(std::pow(options.theta, exponent)), options);
  }
  frequencies_ = Tensor::from(frequencies, {std::ssize(frequencies)}, device);
}

}  // namespace ingot
