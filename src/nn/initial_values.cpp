#include "nn/initial_values.hpp"

#include <numbers>

namespace ingot::nn {
namespace {

/// Output `index` of the generator SplitMix64, started at `state`.
constexpr std::uint64_t split_mix(std::uint64_t state, std::uint64_t index) {
  std::uint64_t bits = state + (index + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

}  // namespace

void fill_initial(std::span<float> values, std::uint64_t first, std::uint64_t seed, std::string_view name,
                  const Initial& initial) {
  std::uint64_t state = split_mix(seed, 0);
  for (const char letter : name) state = split_mix(state, static_cast<unsigned char>(letter));

  const auto mean = static_cast<float>(initial.mean);
  const auto step = static_cast<float>(initial.deviation * std::numbers::sqrt3 * 0x1p-31);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto signed_bits = static_cast<std::int32_t>(split_mix(state, first + i) >> 32);
    values[i] = mean + step * static_cast<float>(signed_bits);
  }
}

}  // namespace ingot::nn
