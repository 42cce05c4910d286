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

/// A part of b, as it lies in memory: its rows, or its panels.
struct Stored {
  Rows<const float> data;
  std::int64_t rows;
  std::int64_t length;
};

Stored part_of_b(const PlainProduct& product, Interval columns, Interval depths) {
  if (const Panels& b = product.packed_b; b.data) {
    constexpr std::int64_t word = sizeof(float);
    return {{reinterpret_cast<const float*>(b.from(depths.begin, columns.begin).data), b.panel_bytes / word},
            divide_up(depths.size(), panel_rows),
            divide_up(columns.size(), 2) * line_bytes / word};
  }
  if (product.b_transposed) return {product.b.from(columns.begin, depths.begin), columns.size(), depths.size()};
  return {product.b.from(depths.begin, columns.begin), depths.size(), columns.size()};
}

Panels pack_part(const PlainProduct& product, Interval columns, Interval depths, std::byte* scratch) {
  const Panels block{scratch, product.narrowed.data ? ElementType::bf16 : ElementType::f32,
                     round_up(depths.size(), panel_rows)};
  if (columns.size() % panel_rows != 0) std::memset(block.from(columns.size(), 0).data, 0, block.panel_bytes);
  const Stored part = part_of_b(product, columns, depths);
  if (!product.packed_b.data) {
    (product.b_transposed ? pack_rows : pack_columns)(part.data, depths.size(), columns.size(), block);
    return block;
  }
  const auto transpose_panel = kernels().transpose_panel;
  for (std::int64_t i = 0; i < part.rows; ++i) {
    transpose_panel(reinterpret_cast<const std::byte*>(part.data[i]), block.from(0, i * panel_rows), columns.size());
  }
  return block;
}

void prefetch_rows(Rows<const float> matrix, Interval rows, std::int64_t length) {
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    prefetch_lines(reinterpret_cast<const std::byte*>(matrix[row]), length * std::int64_t{sizeof(float)});
  }
}

/// Between its tiles it fetches the `next` part, which would otherwise be packed at the pace of memory.
void multiply_part(const PlainProduct& product, Interval columns, Interval depths, const Stored& next,
                   std::byte* scratch) {
  const Panels block = pack_part(product, columns, depths, scratch);
  const TileKernels& tiles = product.narrowed.data ? kernels().dot_tiles : kernels().f32_tiles;
  const Rows<const float> addend = (depths.begin == 0 ? product.addend : product.out).from(0, columns.begin);
  const Rows<float> out = product.out.from(0, columns.begin);
  Tile tile{.x_stride = product.narrowed.data ? product.narrowed.stride : product.x.stride,
            .weights = block.data,
            .panel_bytes = block.panel_bytes,
            .depth = depths.size(),
            .addend_stride = addend.stride,
            .out_stride = out.stride,
            .ahead = 0};
  const std::int64_t groups = divide_up(product.rows, max_tile_rows);
  for (std::int64_t group = 0; group < groups; ++group) {
    const Interval rows = share(product.rows, group, groups);
    prefetch_rows(next.data, share(next.rows, group, groups), next.length);
    if (depths.begin == 0)
      prefetch_rows(out, {rows.end, std::min(rows.end + max_tile_rows, product.rows)}, columns.size());
    tile.x = product.x.from(rows.begin, depths.begin).data;
    if (product.narrowed.data) tile.x = product.narrowed.from(rows.begin, depths.begin).data;
    tile.addend = addend.from(rows.begin, 0).data;
    tile.out = out[rows.begin];
    sweep(tiles, tile, rows.size(), columns.size());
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
