#pragma once

#include <cstdint>
#include <iterator>
#include <map>
#include <optional>

#include "runtime/driver.hpp"

namespace ingot::runtime {

/// One allocation that blocks are cut from.
struct Reservation {
  /// Suits every element type on every device, constant memory on Metal, and cuBLASLt.
  static constexpr std::uint64_t step = 256;

  Reservation(Allocation from, std::uint64_t size) : allocation{from}, bytes{size}, gaps{{0, size}} {}

  /// The offset of `size` bytes at the start of the smallest gap that has them.
  std::optional<std::uint64_t> cut(std::uint64_t size) {
    auto best = gaps.end();
    for (auto gap = gaps.begin(); gap != gaps.end(); ++gap) {
      if (gap->second >= size && (best == gaps.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps.end()) return std::nullopt;
    const auto [offset, length] = *best;
    if (length > size) gaps.emplace(offset + size, length - size);
    gaps.erase(best);
    return offset;
  }

  void mend(std::uint64_t offset, std::uint64_t size) {
    const auto absorb_next = [this](auto gap) {
      const auto next = std::next(gap);
      if (next == gaps.end() || gap->first + gap->second != next->first) return;
      gap->second += next->second;
      gaps.erase(next);
    };
    const auto gap = gaps.emplace(offset, size).first;
    absorb_next(gap);
    if (gap != gaps.begin()) absorb_next(std::prev(gap));
  }

  bool is_unused() const { return !gaps.empty() && gaps.begin()->second == bytes; }

  Allocation allocation;
  std::uint64_t bytes;
  std::map<std::uint64_t, std::uint64_t> gaps;  ///< Sizes by offset; no two touch.
};

}  // namespace ingot::runtime
