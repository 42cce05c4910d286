#pragma once

#include <bit>

#include "ops/experts.hpp"
#include "ops/gpu/parameters.hpp"
#include "tensor/state.hpp"

namespace ingot::gpu {

static_assert(GROUP_WEIGHTS == quantized::group_size && PANEL_ROWS == quantized::panel_rows);
static_assert(FAMILY_FLOATS == static_cast<int>(quantized::Family::floats) &&
              LEVELS_F16 == static_cast<int>(quantized::Levels::f16) &&
              SPAN_F32_AND_ZERO == static_cast<int>(quantized::SpanEntry::f32_and_zero) &&
              BLOCK_TWO_NIBBLES == static_cast<int>(quantized::BlockEntry::two_nibbles));
static_assert(std::bit_cast<std::array<std::uint64_t, 2>>(quantized::q4_levels)[0] == Q4_SIZES);

/// The type that the files for quantized weights are compiled for: that of their scales.
inline constexpr ElementType scale_type = ElementType::bf16;

/// The type of the elements that the kernels see a matrix as.
inline ElementType stored_type(const Tensor& matrix) { return tensor::layout_of(matrix) ? scale_type : matrix.type(); }

/// From one matrix of a stack to the next, in those elements.
inline std::int64_t matrix_stride(const Tensor& stack) {
  return ops::matrix_bytes(stack) / static_cast<std::int64_t>(storage_size(stored_type(stack), 1));
}

/// All zeros for a matrix that is not quantized.
inline QuantizedLayout layout_of(const Tensor& matrix) {
  const std::optional<quantized::Layout>& layout = tensor::layout_of(matrix);
  if (!layout) return {};
  constexpr std::int64_t word = sizeof(std::uint32_t);
  const quantized::Format& format = layout->format();
  std::array<std::uint8_t, sizeof format.table> table{};
  std::ranges::transform(format.table, table.begin(),
                         [&](int level) { return static_cast<std::uint8_t>(level + format.zero); });
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(table);
  const auto widest_plane = [](int bits) {
    return static_cast<std::int32_t>(std::bit_floor(static_cast<unsigned>(bits)));
  };
  return {.first_panel = layout->panel_offset(0) / word,
          .panel_words = layout->panel_bytes() / word,
          .first_block_entry = layout->block_offset(0) / word,
          .first_line = layout->lines_offset(0) / word,
          .low_table = halves[0],
          .high_table = halves[1],
          .family = static_cast<std::int32_t>(format.family),
          .bits = format.bits,
          .levels = static_cast<std::int32_t>(format.levels),
          .zero = format.zero,
          .first_width = widest_plane(format.bits),
          .second_width = widest_plane(format.bits - widest_plane(format.bits)),
          .block_shift = std::countr_zero(static_cast<unsigned>(format.block)),
          .span_shift = layout->span_shift,
          .span_entry = static_cast<std::int32_t>(format.span_entry),
          .block_entry = static_cast<std::int32_t>(format.block_entry)};
}

}  // namespace ingot::gpu
