// ops/gpu/kernels/sampling.kernel describes the steps and the buffers.
#include "models/device_sampler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "models/sampling_checks.hpp"
#include "ops/gpu/libraries.hpp"
#include "ops/gpu/parameters.hpp"
#include "runtime/fail.hpp"

namespace ingot::models {
namespace {

constexpr std::int64_t word_bits = 32;

template <class T>
Buffer array_of(std::int64_t count, Device device) {
  return {device, count * sizeof(T)};
}

/// Never 0 or infinite, which would make NaN of the score of a masked token or of the likeliest.
float positive_float(double value) {
  using Limits = std::numeric_limits<float>;
  return static_cast<float>(std::clamp<double>(value, Limits::min(), Limits::max()));
}

gpu::SamplingParameters parameters_for(const SamplerOptions& options, std::int64_t vocabulary) {
  gpu::SamplingParameters parameters{.vocabulary = vocabulary,
                                     .penalty = static_cast<float>(options.repetition_penalty)};
  if (options.temperature == 0) return parameters;
  if (options.top_p < 1) parameters.top_p = static_cast<std::uint32_t>(std::ldexp(options.top_p, word_bits));
  parameters.coldness = positive_float(1 / options.temperature);
  parameters.min_p_margin = static_cast<float>(options.temperature * std::log(options.min_p));
  const int count_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(vocabulary)));
  parameters.unit_weight = std::ldexp(1.0F, 64 - count_bits);  // The greatest whose sums fit.
  return parameters;
}

}  // namespace

DeviceSampler::DeviceSampler(const SamplerOptions& options, Device device, std::int64_t vocabulary)
    : options_{options},
      random_{options.seed},
      device_{device},
      vocabulary_{vocabulary},
      seen_bits_(divide_up(vocabulary, word_bits)),
      seen_{array_of<std::uint32_t>(std::ssize(seen_bits_), device)},
      scores_{array_of<float>(vocabulary, device)},
      weights_{array_of<std::uint64_t>(vocabulary, device)},
      parts_{array_of<std::uint64_t>(divide_up(vocabulary, SAMPLING_PART), device)},
      masses_{array_of<std::uint64_t>(DIGIT_VALUES, device)},
      state_{array_of<gpu::SamplingState>(1, device)} {
  check_options(options);
  require(vocabulary > 0, "sample: the vocabulary has {} tokens", vocabulary);
}

TokenId DeviceSampler::sample(const Tensor& logits, std::span<const TokenId> history) {
  require(logits.type() == ElementType::f32 && logits.shape().count() == vocabulary_,
          "sample: the logits are not {} of type f32", vocabulary_);
  if (options_.repetition_penalty != 1) mark_seen(history);
  const Stream stream = Stream::current(device_);
  const std::int64_t parts = divide_up(vocabulary_, SAMPLING_PART);
  gpu::SamplingParameters parameters = parameters_for(options_, vocabulary_);
  const auto launch = [&](std::string_view name, std::int64_t groups, const auto&... buffers) {
    gpu::find_kernel(device_, gpu::File::sampling, name).launch(stream, groups, parameters, buffers...);
  };
  const auto cut = [&](std::int64_t top_k) {
    stream.fill(masses_, std::byte{0});
    parameters.top_k = top_k;
    for (parameters.shift = word_bits - DIGIT_BITS; parameters.shift >= 0; parameters.shift -= DIGIT_BITS) {
      launch("weigh_digits", parts, scores_, state_, masses_);
      launch("choose_digit", 1, masses_, state_);
    }
  };

  launch("score_tokens", parts, logits.buffer(), seen_, scores_, parts_);
  launch("find_likeliest", 1, scores_, parts_, state_);
  if (options_.temperature > 0) {
    if (options_.top_k > 0 && options_.top_k < vocabulary_) cut(options_.top_k);
    if (options_.top_p < 1) cut(0);
    parameters.uniform = static_cast<std::uint32_t>(random_() >> word_bits);
    launch("weigh_tokens", parts, scores_, state_, weights_, parts_);
    launch("draw_token", 1, weights_, parts_, state_);
  }
  gpu::SamplingState result{};
  stream.copy(std::span{&result, 1}, state_);
  check_likeliest(result.token, result.maximum);
  return result.token;
}

void DeviceSampler::mark_seen(std::span<const TokenId> history) {
  check_history(history, vocabulary_);
  std::ranges::fill(seen_bits_, 0);
  for (const TokenId token : history) seen_bits_[token / word_bits] |= 1U << (token % word_bits);
  Stream::current(device_).copy(seen_, std::span{seen_bits_});
}

}  // namespace ingot::models
