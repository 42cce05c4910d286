// FP8, whose matrices each have a tensor of scales beside them, and MXFP4.
#include <bit>

#include "io/quantized/checkpoints.hpp"

namespace ingot::io {
namespace {

/// The rows and columns of a matrix that share one scale.
struct ScaledTile {
  std::int64_t rows;
  std::int64_t columns;
};

/// Scales are one for each matrix or for each row, or else [rows of blocks, columns of blocks].
ScaledTile tile_of(const StoredTensor& matrix, const StoredTensor& scales, const std::vector<std::int64_t>& block) {
  const std::int64_t rows = matrix.shape[-2];
  const std::int64_t depth = matrix.shape[-1];
  const std::int64_t matrices = matrix.shape.count() / rows / depth;
  const std::int64_t count = scales.shape.count();
  if (!block.empty() &&
      scales.shape == matrix.shape.with(-2, divide_up(rows, block[0])).with(-1, divide_up(depth, block[1]))) {
    return {block[0], block[1]};
  }
  if (count == matrices) return {rows, depth};
  if (count != matrices * rows || (scales.shape[-1] != 1 && scales.shape.rank() >= matrix.shape.rank()))
    reject_form(scales);
  return {1, depth};
}

ops::EncodedSource small_float_source(const StoredTensor& matrix, const StoredTensor& scales, ScaledTile tile) {
  const std::int64_t height = matrix.shape[-2];
  const std::int64_t depth = matrix.shape[-1];
  const auto code = matrix.type == ElementType::f8_e4m3 ? quantized::Code::e4m3 : quantized::Code::e5m2;
  const quantized::Layout layout{code, depth, span_within(tile.columns, depth, matrix)};
  const std::int64_t across = divide_up(depth, tile.columns);
  const auto row_of_scales = [=](std::int64_t row) {
    return row / height * divide_up(height, tile.rows) + row % height / tile.rows;
  };
  return {matrix.shape, layout, [=](std::int64_t first, std::int64_t count) {
            quantized::EncodedRows rows{layout, count};
            matrix.read_padded_rows(first, count, rows.codes);
            const std::int64_t start = row_of_scales(first);
            const std::vector<float> own =
                read_floats(scales, start * across, (row_of_scales(first + count - 1) + 1 - start) * across);
            for (std::int64_t row = 0; row < count; ++row) {
              for (std::int64_t span = 0; span < layout.spans() && span << layout.span_shift < depth; ++span) {
                const float scale =
                    own[(row_of_scales(first + row) - start) * across + (span << layout.span_shift) / tile.columns];
                rows.set_span(row, span, std::bit_cast<std::uint32_t>(scale));
              }
            }
            return rows;
          }};
}

}  // namespace

// Ingot computes with the inputs and the cache as they are, so it needs no scales for those.
void assemble_small_floats(Assembly& assembly, const std::vector<std::int64_t>& block) {
  for (const std::string& name : assembly.stems_before("")) {
    const auto found = assembly.rest().find(name);
    if (found == assembly.rest().end()) continue;
    if (found->second.type != ElementType::f8_e4m3 && found->second.type != ElementType::f8_e5m2) continue;
    const StoredTensor matrix = assembly.take(name);
    if (matrix.shape.rank() < 2 || matrix.shape.count() == 0) reject_form(matrix);
    const std::string inverse = name + "_scale_inv";
    const StoredTensor scales = assembly.take(assembly.rest().contains(inverse) ? inverse : name + "_scale", matrix);
    read_floats(scales, 0, 0);  // Checks their type.
    assembly.add(name, {matrix, scales}, small_float_source(matrix, scales, tile_of(matrix, scales, block)));
  }
  for (const char* ending : {"activation_scale", ".input_scale", ".input_scale_ub", ".k_scale", ".v_scale", ".kv_scale",
                             ".q_scale", ".prob_scale"}) {
    for (const std::string& stem : assembly.stems_before(ending)) assembly.drop(stem + ending);
  }
}

// The blocks are [experts, out, in / 32, 16], with the first of two weights in the low half of a byte.
void assemble_mxfp4(Assembly& assembly) {
  constexpr std::int64_t block = 32;
  for (const std::string& name : assembly.stems_before("_blocks")) {
    const StoredTensor codes = assembly.take(name + "_blocks");
    const StoredTensor scales = assembly.take(name + "_scales", codes);
    if (scales.shape.rank() != 3 || scales.type != ElementType::u8) reject_form(scales);
    require_form(codes, ElementType::u8, {scales.shape[0], scales.shape[1], scales.shape[2], block / 2});
    const std::int64_t depth = scales.shape[2] * block;
    const quantized::Layout layout{quantized::Code::mxfp4, depth};
    const auto read = [=](std::int64_t first, std::int64_t count) {
      quantized::EncodedRows rows{layout, count};
      scales.read_padded_rows(first, count, rows.span_entries);
      std::vector<std::uint8_t> pairs(count * depth / 2);
      codes.read_bytes(first * depth / 2, std::as_writable_bytes(std::span{pairs}));
      std::vector<std::uint8_t> own(layout.groups * quantized::group_size);
      for (std::int64_t row = 0; row < count; ++row) {
        for (std::int64_t i = 0; i < depth / 2; ++i) {
          own[2 * i] = pairs[row * depth / 2 + i] & 15;
          own[2 * i + 1] = pairs[row * depth / 2 + i] >> 4;
        }
        rows.set_codes(row, own);
      }
      return rows;
    };
    assembly.add(name, {codes, scales}, {scales.shape.with(2, depth), layout, read});
  }
}

}  // namespace ingot::io
