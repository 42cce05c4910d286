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

/// Moves a tile of a few rows across all columns, `width` panels at a time.
void sweep(const TileKernels& tiles, std::int64_t width, Tile tile, std::int64_t rows, std::int64_t columns) {
  while (columns >= panel_rows) {
    const std::int64_t panels = std::min(width, columns / panel_rows);
    tiles.by_size[panels - 1][rows - 1](tile);
    tile.weights += panels * tile.panel_bytes;
    tile.out += panels * panel_rows;
    if (tile.addend) tile.addend += panels * panel_rows;
    columns -= panels * panel_rows;
  }
  if (columns > 0) run_partial_panel(tiles.by_size[0][rows - 1], tile, rows, columns);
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
          .ahead = product.ahead};
}

const TileKernels& f32_input_tiles(ElementType weights) {
  return weights == ElementType::f32 ? kernels().f32_tiles : kernels().bf16_tiles;
}

void multiply_block(const Product& block) {
  const Kernels& path = kernels();
  const bool use_dot = narrows(block.weights.type, block.rows);
  const TileKernels& tiles = use_dot ? path.dot_tiles : f32_input_tiles(block.weights.type);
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
    sweep(tiles, tiles.panels, tile, rows.size(), block.columns);
  }
}

Tile tile_at(const QuantizedProduct& product, std::int64_t row, std::int64_t column, Interval groups) {
  const Rows<const float> addend = groups.begin == 0 ? product.addend : product.out;
  return {.x = product.x[groups.begin] + row,
          .x_stride = product.x.stride,
          .weights = product.panels + column / panel_rows * product.layout.panel_bytes(),
          .panel_bytes = product.layout.panel_bytes(),
          .depth = groups.size(),
          .addend = addend.from(row, column).data,
          .addend_stride = addend.stride,
          .out = product.out[row] + column,
          .out_stride = product.out.stride};
}

/// Unpacks the weights of one tile, which stay in the first-level cache while all rows of x pass.
void multiply_unpacked(const QuantizedProduct& product, Interval columns, Interval groups) {
  const IntegerKernels& path = kernels().integers;
  std::array<UnpackedGroup, max_integer_panels * max_block_groups> unpacked;
  const Tile stored = tile_at(product, 0, columns.begin, groups);
  for (std::int64_t panel = 0; panel * panel_rows < columns.size(); ++panel) {
    path.unpack[static_cast<std::size_t>(product.layout.code)](
        product.layout, stored.weights + panel * stored.panel_bytes, groups, &unpacked[panel * max_block_groups]);
  }
  const std::int64_t tiles = divide_up(product.rows, max_tile_rows);
  for (std::int64_t i = 0, row = 0; i < tiles; ++i) {
    const std::int64_t rows = product.rows / tiles + (i < product.rows % tiles ? 1 : 0);
    Tile tile = tile_at(product, row, columns.begin, groups);
    tile.weights = reinterpret_cast<const std::byte*>(unpacked.data());
    tile.panel_bytes = max_block_groups * sizeof(UnpackedGroup);
    sweep(path.tiles, path.tiles.panels, tile, rows, columns.size());
    row += rows;
  }
}

}  // namespace

void multiply_quantized(const QuantizedProduct& product) {
  const IntegerKernels& path = kernels().integers;
  const std::int64_t groups = product.layout.groups;
  if (product.rows == 1) {
    TileKernels single;
    single.by_size[0][0] = path.multiply_row[static_cast<std::size_t>(product.layout.code)];
    sweep(single, 1, tile_at(product, 0, 0, {0, groups}), 1, product.columns);
    return;
  }
  const std::int64_t blocks = divide_up(groups, max_block_groups);
  const std::int64_t width = path.tiles.panels * panel_rows;
  for (std::int64_t block = 0; block < blocks; ++block) {
    for (std::int64_t column = 0; column < product.columns; column += width) {
      multiply_unpacked(product, {column, std::min(column + width, product.columns)}, share(groups, block, blocks));
    }
  }
}

bool narrows(ElementType weights, std::int64_t rows) {
  return rows > 1 && weights == ElementType::bf16 && kernels().narrow != nullptr;
}

void multiply(const Product& product) {
  if (product.rows == 0) return;
  if (product.rows == 1 || product.depth == 0) {
    // Each weight is used once, so memory sets the pace, and it is fastest as one sequential stream.
    for (std::int64_t row = 0; row < product.rows; ++row) {
      sweep(f32_input_tiles(product.weights.type), 1, tile_at(product, row), 1, product.columns);
    }
    return;
  }
  const std::int64_t step = round_up(divide_up(product.depth, divide_up(product.depth, block_depth)), 16);
  for (std::int64_t start = 0; start < product.depth; start += step) {
    Product block = product;
    block.x = product.x.from(0, start);
    block.narrowed = product.narrowed.from(0, start);
    block.weights = product.weights.from(0, start);
    block.depth = std::min(step, product.depth - start);
    if (start > 0) block.addend = product.out;
    multiply_block(block);
  }
}

}  // namespace ingot::cpu
