#pragma once

#include <cstdint>

namespace ingot {

/// Output `index` of the generator SplitMix64, started at `state`. Stored runs depend on it, so it never changes.
constexpr std::uint64_t split_mix(std::uint64_t state, std::uint64_t index) {
  std::uint64_t bits = state + (index + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

}  // namespace ingot
