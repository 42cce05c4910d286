#pragma once

#include <cstdint>
#include <ingot/sampler.hpp>
#include <ingot/tensor.hpp>
#include <random>
#include <span>
#include <vector>

namespace ingot::models {

/// A Sampler for logits on a GPU, from which only the token comes back. It draws the same random numbers, so a seed
/// gives the Sampler's tokens unless rounding moves a boundary past one.
class DeviceSampler {
 public:
  DeviceSampler(const SamplerOptions& options, Device device, std::int64_t vocabulary);

  /// `logits` are f32, one for each token. Works on the current stream, and waits for it.
  TokenId sample(const Tensor& logits, std::span<const TokenId> history = {});

 private:
  void mark_seen(std::span<const TokenId> history);

  SamplerOptions options_;
  std::mt19937_64 random_;
  Device device_;
  std::int64_t vocabulary_;
  std::vector<std::uint32_t> seen_bits_;
  Buffer seen_;
  Buffer scores_;
  Buffer weights_;
  Buffer parts_;
  Buffer masses_;
  Buffer state_;
};

}  // namespace ingot::models
