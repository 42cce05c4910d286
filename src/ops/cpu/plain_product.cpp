#include "ops/cpu/plain_product.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <ingot/bytes.hpp>

namespace ingot::cpu {
namespace {

constexpr std::int64_t block_lines = plain_block_bytes / line_bytes / (cached_columns / panel_rows);

/// From b [depth, columns].
void pack_columns(Rows<const float> b, std::int64_t depth, std::int64_t columns, const Panels& block) {
  if (block.type == ElementType::bf16) {
    const auto narrow_pairs = kernels().narrow_pairs;
    for (std::int64_t k = 0; k < depth; k += 2) {
      narrow_pairs(b[k], k + 1 < depth ? b[k + 1] : nullptr, block.from(0, k), columns);
    }
    return;
  }
  const std::int64_t whole = columns / panel_rows;
  const std::int64_t rest = columns % panel_rows;
  for (std::int64_t k = 0; k < depth; ++k) {
    std::byte* line = block.data + k * line_bytes;
    for (std::int64_t panel = 0; panel < whole; ++panel, line += block.panel_bytes) {
      std::memcpy(line, b[k] + panel * panel_rows, line_bytes);
    }
    if (rest > 0) std::memcpy(line, b[k] + whole * panel_rows, rest * sizeof(float));
  }
}

/// From b [columns, depth].
void pack_rows(Rows<const float> b, std::int64_t depth, std::int64_t columns, const Panels& block) {
  const Kernels& path = kernels();
  for (std::int64_t first = 0; first < columns; first += panel_rows) {
    const std::int64_t count = std::min(panel_rows, columns - first);
    std::byte* panel = block.from(first, 0).data;
    if (block.type == ElementType::f32) {
      path.transpose_words(b[first], b.stride, panel, panel_rows, count, depth);
      continue;
    }
    alignas(cpu_simd_alignment) std::array<std::byte, block_lines * line_bytes> memory;
    const Rows<BFloat16> narrowed{reinterpret_cast<BFloat16*>(memory.data()), 2 * block_lines};
    for (std::int64_t i = 0; i < count; ++i) path.narrow(b[first + i], narrowed[i], depth);
    path.transpose_words(narrowed.data, block_lines, panel, panel_rows, count, divide_up(depth, 2));
  }
}

void multiply_part(const PlainProduct& product, Interval columns, Interval depths, std::byte* scratch) {
  const Panels block{scratch, product.narrowed.data ? ElementType::bf16 : ElementType::f32, depths.size()};
  if (columns.size() % panel_rows != 0) std::memset(block.from(columns.size(), 0).data, 0, block.panel_bytes);
  if (product.b_transposed) {
    pack_rows(product.b.from(columns.begin, depths.begin), depths.size(), columns.size(), block);
  } else {
    pack_columns(product.b.from(depths.begin, columns.begin), depths.size(), columns.size(), block);
  }
  const Rows<const float> addend = depths.begin == 0 ? product.addend : product.out;
  multiply({.x = product.x.from(0, depths.begin),
            .weights = block,
            .addend = addend.from(0, columns.begin),
            .out = product.out.from(0, columns.begin),
            .rows = product.rows,
            .columns = columns.size(),
            .depth = depths.size(),
            .narrowed = product.narrowed.from(0, depths.begin),
            .ahead = 0});
}

}  // namespace

void multiply_plain(const PlainProduct& product, std::byte* scratch) {
  const std::int64_t most = block_lines * (product.narrowed.data ? 2 : 1);
  const std::int64_t blocks = std::max<std::int64_t>(1, divide_up(product.depth, most));
  const std::int64_t step = round_up(divide_up(product.depth, blocks), 32);
  for (std::int64_t column = 0; column < product.columns; column += cached_columns) {
    const Interval columns{column, std::min(column + cached_columns, product.columns)};
    std::int64_t start = 0;
    do {
      multiply_part(product, columns, {start, std::min(start + step, product.depth)}, scratch);
      start += step;
    } while (start < product.depth);
  }
}

}  // namespace ingot::cpu
