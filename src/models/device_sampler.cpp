// ops/gpu/kernels/sampling.kernel describes the steps and the buffers.
#include "models/device_sampler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "base/fail.hpp"
#include "models/sampling_checks.hpp"
#include "ops/gpu/libraries.hpp"
#include "ops/gpu/parameters.hpp"
#include "runtime/buffer_state.hpp"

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
      seen_{array_of<std::uint32_t>(divide_up(vocabulary, word_bits), device)},
      scores_{array_of<float>(vocabulary, device)},
      weights_{array_of<std::uint64_t>(vocabulary, device)},
      parts_{array_of<std::uint64_t>(divide_up(vocabulary, SAMPLING_PART), device)},
      masses_{array_of<std::uint64_t>(DIGIT_VALUES, device)},
      uniform_{array_of<std::uint32_t>(1, device)},
      state_{array_of<gpu::SamplingState>(1, device)},
      host_uniform_{runtime::staging_buffer(device, sizeof(std::uint32_t))},
      host_choice_{runtime::staging_buffer(device, sizeof(gpu::SamplingChoice))} {
  check_options(options);
  require(vocabulary > 0, "sample: the vocabulary has {} tokens", vocabulary);
  Stream::current(device).fill(masses_, std::byte{0});
}

TokenId DeviceSampler::sample(const Tensor& logits, std::span<const TokenId> history) {
  if (options_.repetition_penalty != 1) mark_seen(history);
  draw();
  submit(logits);
  Stream::current(device_).wait();
  return chosen();
}

void DeviceSampler::draw() {
  host_uniform_.host<std::uint32_t>()[0] = static_cast<std::uint32_t>(random_() >> word_bits);
}

void DeviceSampler::submit(const Tensor& logits) const {
  require(logits.type() == ElementType::f32 && logits.shape().count() == vocabulary_,
          "sample: the logits are not {} of type f32", vocabulary_);
  const Stream stream = Stream::current(device_);
  const std::int64_t parts = divide_up(vocabulary_, SAMPLING_PART);
  gpu::SamplingParameters parameters = parameters_for(options_, vocabulary_);
  const auto launch = [&](std::string_view name, std::int64_t groups, const auto&... buffers) {
    gpu::find_kernel(device_, gpu::File::sampling, name).launch(stream, groups, parameters, buffers...);
  };
  const auto cut = [&](std::int64_t top_k) {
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
    stream.copy(uniform_, host_uniform_);
    launch("weigh_tokens", parts, scores_, state_, weights_, parts_);
    launch("draw_token", 1, weights_, parts_, uniform_, state_);
  }
  if (options_.repetition_penalty != 1) launch("remember_token", 1, state_, seen_);
  stream.copy(host_choice_, state_.slice(offsetof(gpu::SamplingState, choice), host_choice_.size()));
}

TokenId DeviceSampler::chosen() const {
  const gpu::SamplingChoice choice = host_choice_.host<gpu::SamplingChoice>()[0];
  check_likeliest(choice.token, choice.maximum);
  return choice.token;
}

void DeviceSampler::mark_seen(std::span<const TokenId> history) const {
  check_history(history, vocabulary_);
  std::vector<std::uint32_t> bits(divide_up(vocabulary_, word_bits));
  for (const TokenId token : history) bits[token / word_bits] |= 1U << (token % word_bits);
  Stream::current(device_).copy(seen_, std::span{bits});
}

}  // namespace ingot::models
