#include <algorithm>
#include <cmath>
#include <ingot/attention.hpp>
#include <numbers>
#include <span>
#include <vector>

#include "base/fail.hpp"

namespace ingot {
namespace {

/// How much of a frequency Llama 3's scaling keeps.
double kept_by_llama3(float frequency, const RopeOptions& options) {
  const double turns = static_cast<double>(options.original_context) * frequency / (2 * std::numbers::pi);
  if (turns <= options.low_frequency_factor) return 0;
  if (turns >= options.high_frequency_factor) return 1;
  return (turns - options.low_frequency_factor) / (options.high_frequency_factor - options.low_frequency_factor);
}

/// The same for YaRN, whose blend is linear in the frequency's index.
float kept_by_yarn(std::size_t index, const RopeOptions& options) {
  const auto size = static_cast<double>(options.head_size);
  const auto index_with = [&](double turns) {
    return size * std::log(static_cast<double>(options.original_context) / (turns * 2 * std::numbers::pi)) /
           (2 * std::log(options.theta));
  };
  const double first = index_with(options.high_frequency_factor);
  const double last = index_with(options.low_frequency_factor);
  const double begin = std::max(options.truncates ? std::floor(first) : first, 0.0);
  const double end = std::min(options.truncates ? std::ceil(last) : last, size - 1);
  const auto length = static_cast<float>(begin == end ? 0.001 : end - begin);
  return 1 - std::clamp((static_cast<float>(index) - static_cast<float>(begin)) / length, 0.0F, 1.0F);
}

// A far position multiplies any error in a frequency, so they are rounded to f32 wherever transformers rounds them.
float frequency_at(std::size_t index, const RopeOptions& options, std::span<const double> divisors) {
  const float exponent = static_cast<float>(2 * index) / static_cast<float>(options.head_size);
  const auto period = static_cast<float>(std::pow(options.theta, exponent));
  const auto factor = static_cast<float>(options.factor);
  const float plain = 1 / period;
  switch (options.scaling) {
    case RopeScaling::none: break;
    case RopeScaling::linear: return plain / factor;
    case RopeScaling::llama3:
      return static_cast<float>(std::lerp(plain / factor, plain, kept_by_llama3(plain, options)));
    case RopeScaling::yarn: {
      const float kept = kept_by_yarn(index, options);
      return 1 / (factor * period) * (1 - kept) + plain * kept;
    }
    case RopeScaling::longrope: return 1 / (static_cast<float>(divisors[index]) * period);
  }
  return plain;
}

Tensor frequencies_for(const RopeOptions& options, std::span<const double> divisors, Device device) {
  std::vector<float> frequencies(options.head_size / 2);
  require(options.scaling != RopeScaling::longrope || divisors.size() == frequencies.size(),
          "Rope: LongRoPE has {} factors for {} frequencies", divisors.size(), frequencies.size());
  const auto turning = static_cast<std::size_t>(options.proportion * static_cast<double>(options.head_size) / 2);
  for (std::size_t i = 0; i < turning; ++i) frequencies[i] = frequency_at(i, options, divisors);
  require(std::ranges::all_of(frequencies, [](float x) { return std::isfinite(x); }),
          "Rope: its settings give a frequency that is not finite");
  return Tensor::from(frequencies, {std::ssize(frequencies)}, device);
}

double usual_amplitude(const RopeOptions& options) {
  if (options.factor <= 1) return 1;
  if (options.scaling == RopeScaling::yarn) return 1 + 0.1 * std::log(options.factor);
  if (options.scaling != RopeScaling::longrope) return 1;
  return std::sqrt(1 + std::log(options.factor) / std::log(options.original_context));
}

}  // namespace

Rope::Rope(const RopeOptions& options, Device device)
    : original_context_{options.original_context},
      amplitude_{static_cast<float>(options.amplitude.value_or(usual_amplitude(options)))} {
  require(options.head_size > 0 && options.head_size % 2 == 0,
          "Rope: the head size is {}, but must be even and positive", options.head_size);
  require(options.theta > 0 && options.factor > 0, "Rope: theta ({}) and the factor ({}) must be positive",
          options.theta, options.factor);
  require(options.proportion >= 0 && options.proportion <= 1 && std::isfinite(amplitude_),
          "Rope: the proportion ({}) must be from 0 to 1, and the amplitude ({}) finite", options.proportion,
          amplitude_);
  frequencies_ = frequencies_for(options, options.short_divisors, device);
  if (options.scaling == RopeScaling::longrope && options.long_divisors != options.short_divisors)
    long_frequencies_ = frequencies_for(options, options.long_divisors, device);
}

Tensor Rope::rotations(Context& context) const {
  const Tensor& positions = context.positions();
  if (!long_frequencies_) return rotations(positions);
  const Tensor is_long = reshape(context.is_longer_than(original_context_), {positions.shape()[0], 1, 1});
  return rotations(positions, frequencies_) * (1 - is_long) + rotations(positions, long_frequencies_) * is_long;
}

Tensor Rope::rotations(const Tensor& positions) const {
  if (long_frequencies_) fail(ErrorCode::unsupported, "Rope: LongRoPE needs the Context, and not only its positions");
  return rotations(positions, frequencies_);
}

Tensor Rope::rotations(const Tensor& positions, const Tensor& frequencies) const {
  const Tensor unit = rope_rotations(positions, frequencies);
  return amplitude_ == 1 ? unit : unit * amplitude_;
}

}  // namespace ingot
