#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "ops/cpu/layout.hpp"
#include "tensor/formats/rotation.hpp"

// What the kernels for quantized weights work on.
namespace ingot::cpu {

static_assert(quantized::panel_rows == panel_rows && quantized::line_bytes == line_bytes);

/// A group of a row of x, for one rotated matrix: H(x * spread) is about scale * levels.
///
/// Where a path sums in 16 bits, the levels keep to quantized::longest_strand. On x86 the sum of those in places 2i
/// and 2i + 1 then lies within ±128, since their products with unsigned bytes would otherwise saturate.
struct InputGroup {
  std::array<std::int8_t, quantized::group_size> levels;
  float scale;
  float shift;                          ///< In the row's first group, x . mean; in the others, 0.
  std::array<std::int32_t, 2> offsets;  ///< What cancels the zero of unsigned weights.
};

inline constexpr int max_group_blocks = 4;

/// The same for a format of blocks. Each half is about its scale times its levels, which lie within ±127.
struct InputBlocks {
  static constexpr int half = quantized::group_size / 2;

  std::array<std::int8_t, quantized::group_size> levels;
  std::array<float, 2> scales;
  // For each block of the format:
  std::array<std::int32_t, max_group_blocks> starts;  ///< What cancels the zero of unsigned weights.
  std::array<float, max_group_blocks> sums;           ///< Of x as it is rounded, which the offset multiplies.
};

/// The same for small floats, which take x as it is.
using InputFloats = std::array<float, quantized::group_size>;

constexpr std::int64_t input_bytes(const quantized::Format& format) {
  constexpr std::array<std::int64_t, 3> by_family{sizeof(InputGroup), sizeof(InputBlocks), sizeof(InputFloats)};
  return by_family[static_cast<std::size_t>(format.family)];
}

/// A group of a panel with a byte for each level, in the form that the path's tiles take.
struct alignas(line_bytes) UnpackedGroup {
  std::array<std::uint8_t, quantized::group_size * panel_rows> levels;
  std::array<float, max_group_blocks * panel_rows> scales;  ///< [blocks, rows], as are the offsets.
  std::array<float, max_group_blocks * panel_rows> offsets;
};

/// A tile's weights are UnpackedGroups [max_integer_panels, max_block_groups], which stay in the first-level cache.
inline constexpr int max_integer_panels = 2;
inline constexpr std::int64_t max_block_groups = 10;

/// What a group of a panel is to approximate, after the rotation: [column, row].
struct alignas(line_bytes) Targets {
  std::array<float, quantized::group_size * panel_rows> values{};
};

struct GroupToRotate {
  std::span<const float> rows;  ///< Up to a panel of them, whole.
  std::int64_t depth;
  std::int64_t first_column;
  const quantized::Column* columns;
};

/// How the columns of a group make up for each other. They are rounded from the last to the first.
struct GroupFeedback {
  /// [column, later column]: the share of the later one's error that this one takes on.
  std::array<float, quantized::group_size * quantized::group_size> shares;
  std::array<float, quantized::group_size> costs;  ///< Of the square of what a column's own rounding changes.
};

struct GroupToEncode {
  quantized::Code code;
  Targets* targets;               ///< With feedback, they become what the levels stand for.
  const GroupFeedback* feedback;  ///< May be null.
  BFloat16* scales;
  std::byte* lines;
};

}  // namespace ingot::cpu
