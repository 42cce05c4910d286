#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "ops/cpu/layout.hpp"
#include "tensor/quantized.hpp"

// What the kernels for quantized weights work on.
namespace ingot::cpu {

static_assert(quantized::panel_rows == panel_rows && quantized::line_bytes == line_bytes);

/// A group of a row of x, for one matrix: H(x * spread) is about scale * levels.
///
/// Where a path sums in 16 bits, the levels keep to quantized::longest_strand. On x86 the sum of those in places 2i
/// and 2i + 1 then lies within ±128, since their products with unsigned bytes would otherwise saturate.
struct InputGroup {
  std::array<std::int8_t, quantized::group_size> levels;
  float scale;
  float shift;                          ///< In the row's first group, x . mean; in the others, 0.
  std::array<std::int32_t, 2> offsets;  ///< What cancels the zero of unsigned weights.
};

/// A group of a panel with a byte for each level, in the form that the path's tiles take.
struct alignas(line_bytes) UnpackedGroup {
  std::array<std::uint8_t, quantized::group_size * panel_rows> levels;
  std::array<float, panel_rows> scales;
};

/// A tile's weights are UnpackedGroups [max_integer_panels, max_block_groups], which stay in the first-level cache.
inline constexpr int max_integer_panels = 2;
inline constexpr std::int64_t max_block_groups = 10;

struct GroupToEncode {
  quantized::Code code;
  std::span<const float> rows;  ///< Up to a panel of them, whole.
  std::int64_t depth;
  std::int64_t first_column;
  const quantized::Column* columns;
  BFloat16* scales;
  std::byte* lines;
};

}  // namespace ingot::cpu
