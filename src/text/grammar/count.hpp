#pragma once

#include <algorithm>
#include <cstdint>

namespace ingot::grammar {

/// How many of something there may be.
struct Count {
  static constexpr std::uint32_t unbounded = 1U << 30;

  std::uint32_t min = 0;
  std::uint32_t max = unbounded;

  bool empty() const { return min > max; }
  bool contains(std::size_t count) const { return count >= min && count <= max; }
  Count operator&(const Count& other) const { return {std::max(min, other.min), std::min(max, other.max)}; }
  bool operator==(const Count&) const = default;
};

}  // namespace ingot::grammar
