#include "ops/cpu/product.hpp"

#include <algorithm>
#include <array>
#include <ingot/bytes.hpp>

#include "ops/cpu/kernels.hpp"
#include "runtime/cpu/task.hpp"

namespace ingot::cpu {
namespace {

/// A tile's rows of x stay in the first-level cache, for this depth, while the panels pass.
constexpr std::int64_t block_depth = 768;

/// The last panel of a matrix whose columns are no multiple of 16 goes through a whole one on the stack.
void run_partial_panel(TileKernel kernel, Tile tile, std::int64_t rows, std::int64_t columns) {
  std::array<float, max_tile_rows * panel_rows> whole{};
  const Rows<float> sums{whole.data(), panel_rows};
  const Rows<float> out{tile.out, tile.out_stride};
  for (std::int64_t row = 0; tile.addend && row < rows; ++row) {
    std::copy_n(tile.addend + row * tile.addend_stride, columns, sums[row]);
  }
  tile.addend = tile.out = sums.data;
  tile.addend_stride = tile.out_stride = sums.stride;
  kernel(tile);
  for (std::int64_t row = 0; row < rows; ++row) std::copy_n(sums[row], columns, out[row]);
}

Tile tile_at(const Product& product, std::int64_t row) {
  return {.x = product.x.from(row, 0).data,
          .x_stride = product.x.stride,
          .weights = product.weights.data,
          .panel_bytes = product.weights.panel_bytes,
          .depth = product.depth,
          .addend = product.addend.from(row, 0).data,
          .addend_stride = product.addend.stride,
          .out = product.out[row],
          .out_stride = product.out.stride,
          .ahead = product.ahead.value_or(stream_ahead)};
}

const TileKernels& tiles_for(ElementType weights) {
  if (narrows(weights)) return kernels().dot_tiles;
  return weights == ElementType::f32 ? kernels().f32_tiles : kernels().bf16_tiles;
}

void multiply_block(const Product& block) {
  const Kernels& path = kernels();
  const bool use_dot = narrows(block.weights.type);
  const TileKernels& tiles = tiles_for(block.weights.type);
  alignas(cpu_simd_alignment) std::array<std::byte, max_tile_rows * block_depth * sizeof(BFloat16)> narrowed;

  const std::int64_t groups = divide_up(block.rows, max_tile_rows);
  for (std::int64_t group = 0; group < groups; ++group) {
    const Interval rows = share(block.rows, group, groups);
    Tile tile = tile_at(block, rows.begin);
    if (use_dot) {
      Rows<const BFloat16> x = block.narrowed.from(rows.begin, 0);
      if (!x.data) {
        const Rows<BFloat16> own{reinterpret_cast<BFloat16*>(narrowed.data()), block_depth};
        for (std::int64_t i = 0; i < rows.size(); ++i) path.narrow(block.x[rows.begin + i], own[i], block.depth);
        x = own;
      }
      tile.x = x.data;
      tile.x_stride = x.stride;
    }
    sweep(tiles, tile, rows.size(), block.columns);
  }
}

/// The part of a product over some of its depth, which starts at a multiple of 16.
Product over_depth(Product product, Interval depth) {
  product.x = product.x.from(0, depth.begin);
  product.narrowed = product.narrowed.from(0, depth.begin);
  product.weights = product.weights.from(0, depth.begin);
  product.depth = depth.size();
  if (depth.begin > 0) product.addend = product.out;
  return product;
}

/// Each weight is used once, so memory sets the pace, and it is fastest with few streams. A tile reads its panels side
/// by side; near their end it prefetches those of the next tile, which start past its own.
void multiply_streams(const Product& product) {
  const TileKernels& tiles = tiles_for(product.weights.type);
  const std::int64_t width = std::min(2, tiles.panels[product.rows - 1]);
  const std::int64_t lead = stream_ahead / width / line_bytes * line_depth(product.weights.type);
  const std::int64_t turn = std::max<std::int64_t>(product.depth - lead, 0) / 16 * 16;
  const std::int64_t lead_bytes = product.weights.panel_bytes - turn / line_depth(product.weights.type) * line_bytes;
  for (std::int64_t column = 0; column < product.columns; column += width * panel_rows) {
    Product part = product;
    part.weights = product.weights.from(column, 0);
    part.addend = product.addend.from(0, column);
    part.out = product.out.from(0, column);
    part.columns = std::min(width * panel_rows, product.columns - column);
    if (!kernels().prefetches_floats) {
      part.ahead = 0;
      multiply_block(part);
      continue;
    }
    part.ahead = lead_bytes;
    if (turn > 0) multiply_block(over_depth(part, {0, turn}));
    part.ahead = lead_bytes + (width - 1) * product.weights.panel_bytes;
    multiply_block(over_depth(part, {turn, product.depth}));
  }
}

void multiply_matrices(const Product& product) {
  Tile tile = tile_at(product, 0);
  tile.x = product.narrowed.data;
  tile.x_stride = product.narrowed.stride;
  const std::int64_t panels = product.columns / panel_rows;
  kernels().dot_matrices(tile, product.rows, panels);
  if (product.columns == panels * panel_rows) return;
  for (std::int64_t row = 0; row < product.rows; row += max_tile_rows) {
    const std::int64_t rows = std::min<std::int64_t>(max_tile_rows, product.rows - row);
    tile.x = product.narrowed[row];
    tile.weights = product.weights.from(panels * panel_rows, 0).data;
    tile.addend = product.addend.from(row, panels * panel_rows).data;
    tile.out = product.out[row] + panels * panel_rows;
    sweep(kernels().dot_tiles, tile, rows, product.columns % panel_rows);
  }
}

}  // namespace

void sweep(const TileKernels& tiles, Tile tile, std::int64_t rows, std::int64_t columns) {
  while (columns >= panel_rows) {
    const std::int64_t panels = std::min<std::int64_t>(tiles.panels[rows - 1], columns / panel_rows);
    tiles.by_size[panels - 1][rows - 1](tile);
    tile.weights += panels * tile.panel_bytes;
    if (tile.panel) {
      tile.panel += panels * tile.panel_bytes;
      tile.upcoming += panels * tile.panel_bytes;
    }
    tile.out += panels * panel_rows;
    if (tile.addend) tile.addend += panels * panel_rows;
    columns -= panels * panel_rows;
  }
  if (columns > 0) run_partial_panel(tiles.by_size[0][rows - 1], tile, rows, columns);
}

bool narrows(ElementType weights) { return weights == ElementType::bf16 && kernels().narrow != nullptr; }

void multiply(const Product& product) {
  if (product.rows == 0) return;
  const bool has_whole_x = !narrows(product.weights.type) || product.narrowed.data != nullptr;
  if (kernels().dot_matrices && narrows(product.weights.type) && has_whole_x && !product.ahead &&
      product.depth % matrix_depth == 0) {
    multiply_matrices(product);
  } else if (product.rows <= max_prefetching_rows && !product.ahead && has_whole_x) {
    multiply_streams(product);
  } else if (product.depth <= block_depth) {
    multiply_block(product);
  } else {
    const std::int64_t step = round_up(divide_up(product.depth, divide_up(product.depth, block_depth)), 16);
    for (std::int64_t start = 0; start < product.depth; start += step) {
      multiply_block(over_depth(product, {start, std::min(start + step, product.depth)}));
    }
  }
}

}  // namespace ingot::cpu
