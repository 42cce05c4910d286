#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace ingot::cpu {

/// Each worker's private memory, which holds nothing from one piece to the next.
inline constexpr std::size_t scratch_bytes = std::size_t{1} << 20;

/// The half-open range [begin, end).
struct Interval {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  constexpr std::int64_t size() const { return end - begin; }
};

/// Part `index` of `total` items cut into `parts` parts whose sizes differ by at most one.
constexpr Interval share(std::int64_t total, std::int64_t index, std::int64_t parts) {
  const std::int64_t size = total / parts;
  const std::int64_t extra = total % parts;
  return {size * index + extra * index / parts, size * (index + 1) + extra * (index + 1) / parts};
}

/// One of the independent parts of a Task.
struct Piece {
  int index = 0;
  int count = 1;
  std::byte* scratch = nullptr;  ///< `scratch_bytes`, aligned for any vector.

  constexpr Interval share_of(std::int64_t total) const { return share(total, index, count); }
};

/// A step of a parallel region. Its pieces run in any order, on any worker; all of them end before the next task
/// starts.
struct Task {
  int pieces = 1;
  std::function<void(const Piece&)> run;
  std::string_view name;  ///< For traces; a literal.
  /// If it is set: the first bytes that a piece streams from memory, which a worker may fetch while it waits for it.
  std::function<std::span<const std::byte>(int piece)> first_stream{};
};

}  // namespace ingot::cpu
