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

/// A part of b, as it lies in memory.
struct Stored {
  Rows<const float> data;
  std::int64_t rows;
  std::int64_t length;
};

Stored part_of_b(const PlainProduct& product, Interval columns, Interval depths) {
  if (product.b_transposed) return {product.b.from(columns.begin, depths.begin), columns.size(), depths.size()};
  return {product.b.from(depths.begin, columns.begin), depths.size(), columns.size()};
}

void prefetch_rows(Rows<const float> matrix, Interval rows, std::int64_t length) {
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    prefetch_lines(reinterpret_cast<const std::byte*>(matrix[row]), length * std::int64_t{sizeof(float)});
  }
}

/// Between its tiles it fetches the `next` part, which would otherwise be packed at the pace of memory.
void multiply_part(const PlainProduct& product, Interval columns, Interval depths, const Stored& next,
                   std::byte* scratch) {
  const Panels block{scratch, product.narrowed.data ? ElementType::bf16 : ElementType::f32, depths.size()};
  if (columns.size() % panel_rows != 0) std::memset(block.from(columns.size(), 0).data, 0, block.panel_bytes);
  const auto pack = product.b_transposed ? pack_rows : pack_columns;
  pack(part_of_b(product, columns, depths).data, depths.size(), columns.size(), block);

  const Rows<const float> addend = depths.begin == 0 ? product.addend : product.out;
  const std::int64_t groups = divide_up(product.rows, max_tile_rows);
  for (std::int64_t group = 0; group < groups; ++group) {
    const Interval rows = share(product.rows, group, groups);
    prefetch_rows(next.data, share(next.rows, group, groups), next.length);
    prefetch_rows(product.out.from(0, columns.begin), rows, columns.size());
    multiply({.x = product.x.from(rows.begin, depths.begin),
              .weights = block,
              .addend = addend.from(rows.begin, columns.begin),
              .out = product.out.from(rows.begin, columns.begin),
              .rows = rows.size(),
              .columns = columns.size(),
              .depth = depths.size(),
              .narrowed = product.narrowed.from(rows.begin, depths.begin),
              .ahead = 0});
  }
}

}  // namespace

void multiply_plain(const PlainProduct& product, std::byte* scratch) {
  const std::int64_t most = block_lines * (product.narrowed.data ? 2 : 1);
  const std::int64_t blocks = std::max<std::int64_t>(1, divide_up(product.depth, most));
  const std::int64_t step = round_up(divide_up(product.depth, blocks), 32);
  const auto depths_from = [&](std::int64_t first) { return Interval{first, std::min(first + step, product.depth)}; };
  for (std::int64_t column = 0; column < product.columns; column += cached_columns) {
    const Interval columns{column, std::min(column + cached_columns, product.columns)};
    const Interval following{columns.end, columns.end + product.following_columns};
    std::int64_t start = 0;
    do {
      const Stored next = start + step < product.depth ? part_of_b(product, columns, depths_from(start + step))
                                                       : part_of_b(product, following, depths_from(0));
      multiply_part(product, columns, depths_from(start), next, scratch);
      start += step;
    } while (start < product.depth);
  }
}

}  // namespace ingot::cpu
