#pragma once

#include <bit>

#include "ops/experts.hpp"
#include "ops/gpu/parameters.hpp"
#include "tensor/state.hpp"

namespace ingot::gpu {

static_assert(GROUP_WEIGHTS == quantized::group_size && PANEL_ROWS == quantized::panel_rows);
static_assert(CODE_Q4 == static_cast<int>(quantized::Code::q4) && CODE_Q5 == static_cast<int>(quantized::Code::q5) &&
              CODE_Q8 == static_cast<int>(quantized::Code::q8));
static_assert(std::bit_cast<std::array<std::uint64_t, 2>>(quantized::q4_levels)[0] == Q4_SIZES);

/// The type that the files for quantized weights are compiled for: that of their scales.
inline constexpr ElementType scale_type = ElementType::bf16;

/// The type of the elements that the kernels see a matrix as.
inline ElementType stored_type(const Tensor& matrix) { return tensor::code_of(matrix) ? scale_type : matrix.type(); }

/// From one matrix of a stack to the next, in those elements.
inline std::int64_t matrix_stride(const Tensor& stack) {
  return ops::matrix_bytes(stack) / static_cast<std::int64_t>(storage_size(stored_type(stack), 1));
}

/// All zeros for a matrix that is not quantized.
inline QuantizedLayout layout_of(const Tensor& matrix) {
  const std::optional<quantized::Code> code = tensor::code_of(matrix);
  if (!code) return {};
  constexpr std::int64_t word = sizeof(std::uint32_t);
  const quantized::Layout layout{*code, matrix.shape()[-1]};
  return {.first_panel = layout.panel_offset(0) / word,
          .panel_words = layout.panel_bytes() / word,
          .first_line = layout.lines_offset(0) / word,
          .group_words = static_cast<std::int32_t>(layout.group_bytes() / word),
          .code = static_cast<std::int32_t>(*code),
          .zero = zero_of(*code)};
}

}  // namespace ingot::gpu
