#pragma once

#include <cstdint>
#include <string_view>

namespace ingot {

/// Output `index` of the generator SplitMix64, started at `state`. Stored runs depend on it, so it never changes.
constexpr std::uint64_t split_mix(std::uint64_t state, std::uint64_t index) {
  std::uint64_t bits = state + (index + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

/// Mixes each byte of a text into an earlier state.
constexpr std::uint64_t digest_of(std::string_view text, std::uint64_t earlier = 0) {
  for (const char letter : text) earlier = split_mix(earlier, static_cast<unsigned char>(letter));
  return earlier;
}

}  // namespace ingot
