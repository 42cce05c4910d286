// Products with the formats of blocks. As in integer_tiles.cpp each lane is an output column, and the sums of a block
// are exact. They are then scaled into floats, where the offset times the block's sum of x is added too.
#include "ops/cpu/vector/levels.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

/// All that a tile needs to know of a format whose levels it is given, so that many formats share their tiles.
struct BlockShape {
  constexpr explicit BlockShape(const quantized::Format& format)
      : quads{format.block / static_cast<int>(quantized::quad_size)},
        run{quads_per_sum(format)},
        has_offsets{format.has_offsets()},
        has_start{is_taken_unsigned(format) && format.zero != 0} {}

  int quads;
  int run;
  bool has_offsets;
  bool has_start;
};

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would lose the target attribute
template <BlockShape shape, class Weights, int rows, int panels>
struct BlockProduct {
  static constexpr int vectors = panels * vectors_per_panel;
  static constexpr bool gathers_short_sums = has_short_sums && shape.run > 0;

  using Sums = Integers[rows][vectors];
  using Totals = Floats[rows][vectors];

  static HWY_INLINE void add_quads(Sums& sums, const InputBlocks* x, const Weights& weights, int first, int count) {
    INGOT_UNROLLED for (int quad = first; quad < first + count; ++quad) {
      Bytes levels[vectors];
      INGOT_UNROLLED for (int v = 0; v < vectors; ++v) levels[v] = weights.levels(v, quad);
      INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
        const Integers factor = broadcast_quad(x[row], quad);
        INGOT_UNROLLED for (int v = 0; v < vectors; ++v) {
          if constexpr (shape.run > 0) {
            add_products(sums[row][v], levels[v], factor);
          } else {
            add_wide_products(sums[row][v], levels[v], factor);
          }
        }
      }
    }
  }

  static HWY_INLINE void add_run(Sums& sums, const InputBlocks* x, const Weights& weights, int first) {
    Sums shorts;
    INGOT_UNROLLED for (int i = 0; i < rows * vectors; ++i) shorts[i / vectors][i % vectors] = hn::Zero(integers);
    add_quads(shorts, x, weights, first, shape.run);
    INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
      INGOT_UNROLLED for (int v = 0; v < vectors; ++v) sums[row][v] = hn::Add(sums[row][v], end_pass(shorts[row][v]));
    }
  }

  static HWY_INLINE void add_block(Totals& totals, const InputBlocks* x, const Weights& weights, int block) {
    Sums sums;
    INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
      INGOT_UNROLLED for (Integers& sum : sums[row]) sum =
          hn::Set(integers, shape.has_start ? x[row].starts[block] : 0);
    }
    if constexpr (gathers_short_sums) {
      INGOT_UNROLLED for (int quad = 0; quad < shape.quads; quad += shape.run) {
        add_run(sums, x, weights, block * shape.quads + quad);
      }
    } else {
      add_quads(sums, x, weights, block * shape.quads, shape.quads);
    }
    const int half = block * shape.quads * 2 / static_cast<int>(group_quads);
    INGOT_UNROLLED for (int v = 0; v < vectors; ++v) {
      const BlockScales own = weights.scales(v, block);
      INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
        Floats& total = totals[row][v];
        const Floats scaled = hn::Mul(hn::ConvertTo(floats, sums[row][v]), own.scales);
        total = hn::MulAdd(scaled, hn::Set(floats, x[row].scales[half]), total);
        if constexpr (shape.has_offsets) total = hn::MulAdd(own.offsets, hn::Set(floats, x[row].sums[block]), total);
      }
    }
  }

  static void run(const Tile& given) {
    const Tile tile = given;  // A copy cannot alias the output.
    const auto* x = static_cast<const InputBlocks*>(tile.x);
    Totals totals;
    start_totals(totals, tile);
    Weights weights{tile};
    const std::byte* upcoming = tile.upcoming;
    for (std::int64_t group = 0; group < tile.depth; ++group, weights.advance(), x += tile.x_stride) {
      prefetch_lines(upcoming, tile.upcoming_bytes);
      upcoming += tile.upcoming_bytes;
      prefetch_next_inputs<rows>(x);
      if constexpr (std::is_same_v<Weights, UnpackedWeights>) {
        for (int block = 0; block < group_quads / shape.quads; ++block) add_block(totals, x, weights, block);
      } else {  // Unrolled, the shifts that decode the levels are constants.
        INGOT_UNROLLED for (int block = 0; block < group_quads / shape.quads; ++block)
            add_block(totals, x, weights, block);
      }
    }
    store_totals(totals, tile);
  }
};
// NOLINTEND(modernize-avoid-c-arrays)

template <BlockShape shape>
struct Unpacked {
  template <int rows, int panels>
  using Product = BlockProduct<shape, UnpackedWeights, rows, panels>;
};

template <Code code>
FormatKernels block_kernels() {
  constexpr BlockShape shape{format_of(code)};
  FormatKernels kernels{.round_input = round_blocks,
                        .unpack = unpack<code>,
                        .tiles = tile_table<Unpacked<shape>::template Product, panels_per_integer_tile>(nullptr),
                        .most_stored_rows = 1};
  kernels.stored_tiles.panels[0] = 1;
  kernels.stored_tiles.by_size[0][0] = BlockProduct<shape, StoredWeights<code>, 1, 1>::run;
  return kernels;
}

}  // namespace
}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();

namespace ingot::cpu::INGOT_PATH {

void set_block_kernels(QuantizedKernels& kernels) {
  kernels.set<quantized::Family::blocks>([]<Code code>() { return block_kernels<code>(); });
}

}  // namespace ingot::cpu::INGOT_PATH
