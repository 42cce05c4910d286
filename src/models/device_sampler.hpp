#pragma once

#include <cstdint>
#include <ingot/sampler.hpp>
#include <ingot/tensor.hpp>
#include <random>
#include <span>

namespace ingot::models {

/// A Sampler for logits on a GPU, from which only the token comes back. It draws the same random numbers, so a seed
/// gives the Sampler's tokens unless rounding moves a boundary past one.
class DeviceSampler {
 public:
  /// It has the steps up to `min_p`.
  static bool supports(const SamplerOptions& options) {
    return !options.top_h && options.typical_p == 1 && options.epsilon_cutoff == 0 && options.eta_cutoff == 0;
  }

  DeviceSampler(const SamplerOptions& options, Device device, std::int64_t vocabulary);

  /// `logits` are f32, one for each token. Works on the current stream, and waits for it.
  TokenId sample(const Tensor& logits, std::span<const TokenId> history = {});

  // The same in steps, with the history of the call before and the token that it chose.

  /// Takes the next random number. No earlier work of `submit` may be unfinished.
  void draw();

  /// Queues the work on the current stream. A Graph can hold it.
  void submit(const Tensor& logits) const;

  /// Once that work is done.
  TokenId chosen() const;

 private:
  void mark_seen(std::span<const TokenId> history) const;

  SamplerOptions options_;
  std::mt19937_64 random_;
  Device device_;
  std::int64_t vocabulary_;
  Buffer seen_;
  Buffer scores_;
  Buffer weights_;
  Buffer parts_;
  Buffer masses_;
  Buffer uniform_;
  Buffer state_;
  Buffer host_uniform_;
  Buffer host_choice_;
};

}  // namespace ingot::models
