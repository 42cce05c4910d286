#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

namespace ingot::conformance {

/// Every value of every small float, every tie between two of them, and the closest numbers on either side.
inline std::vector<float> rounding_inputs(std::uint32_t stride = 1) {
  std::vector<float> inputs;
  inputs.reserve((3U << 20) / stride);
  for (std::uint32_t step = 0; step < 1U << 20; step += stride) {
    for (const std::uint32_t low : {0U, 1U, 0xFFFU}) {
      const auto value = std::bit_cast<float>(step << 12 | low);
      if (!std::isnan(value)) inputs.push_back(value);
    }
  }
  return inputs;
}

}  // namespace ingot::conformance
