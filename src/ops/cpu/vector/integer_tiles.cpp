// Products with rotated weights. As in tiles.cpp each lane is an output column; a quad of x is broadcast against a
// line of levels. The sums of a group are exact, and are then scaled into floats.
#include <limits>

#include "ops/cpu/tile_table.hpp"
#include "ops/cpu/vector/levels.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

/// With AVX2 the multiplications leave pipes free, on which decoding the levels again for each tile costs nothing.
constexpr std::int64_t most_stored_rows =
    HWY_TARGET == HWY_AVX2 ? std::numeric_limits<std::int64_t>::max() : max_tile_rows;

HWY_INLINE Floats add_group(Floats total, Integers sum, Floats scales, const InputGroup& x) {
  return hn::MulAdd(hn::Mul(hn::ConvertTo(floats, sum), scales), hn::Set(floats, x.scale), total);
}

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would lose the target attribute
template <int rows, int vectors>
HWY_INLINE void add_shifts(Floats (&totals)[rows][vectors], const InputGroup* x) {
  INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
    INGOT_UNROLLED for (Floats& total : totals[row]) total = hn::Add(total, hn::Set(floats, x[row].shift));
  }
}

template <class Weights, int rows, int panels>
struct IntegerProduct {
  static constexpr int vectors = panels * vectors_per_panel;

  using Sums = Integers[rows][vectors];

  static HWY_INLINE void take_pass(Sums& sums, const InputGroup* x, const Weights& weights, int pass) {
    INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
      INGOT_UNROLLED for (int v = 0; v < vectors; ++v) sums[row][v] = start_pass(x[row], pass);
    }
    INGOT_UNROLLED for (int step = 0; step < group_quads / passes; ++step) {
      const int quad = step * passes + pass;
      Bytes levels[vectors];
      INGOT_UNROLLED for (int v = 0; v < vectors; ++v) levels[v] = weights.levels(v, quad);
      INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
        const Integers factor = broadcast_quad(x[row], quad);
        INGOT_UNROLLED for (int v = 0; v < vectors; ++v) add_products(sums[row][v], levels[v], factor);
      }
    }
    INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
      INGOT_UNROLLED for (int v = 0; v < vectors; ++v) sums[row][v] = end_pass(sums[row][v]);
    }
  }

  static void run(const Tile& given) {
    const Tile tile = given;  // A copy cannot alias the output.
    const auto* x = static_cast<const InputGroup*>(tile.x);
    Floats totals[rows][vectors];
    start_totals(totals, tile);
    add_shifts(totals, x);

    Weights weights{tile};
    const std::byte* upcoming = tile.upcoming;
    for (std::int64_t group = 0; group < tile.depth; ++group, weights.advance(), x += tile.x_stride) {
      prefetch_lines(upcoming, tile.upcoming_bytes);
      upcoming += tile.upcoming_bytes;
      prefetch_next_inputs<rows>(x);
      Sums sums[passes];
      INGOT_UNROLLED for (int pass = 0; pass < passes; ++pass) take_pass(sums[pass], x, weights, pass);
      INGOT_UNROLLED for (int v = 0; v < vectors; ++v) {
        const Floats scales = weights.scales(v, 0).scales;
        INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
          const Integers sum = passes == 1 ? sums[0][row][v] : hn::Add(sums[0][row][v], sums[passes - 1][row][v]);
          totals[row][v] = add_group(totals[row][v], sum, scales, x[row]);
        }
      }
    }

    store_totals(totals, tile);
  }
};

/// One row of x and a whole panel as it is stored, where memory sets the pace. Each line is loaded once. The even and
/// the odd quads have sums of their own on every path, which halves the wait for each addition.
template <Code code>
void multiply_row(const Tile& tile) {
  const auto* x = static_cast<const InputGroup*>(tile.x);
  StoredWeights<code> weights{tile};
  prefetch_lines(tile.panel + stream_ahead, tile.weights - tile.panel);
  Floats totals[1][vectors_per_panel];
  start_totals(totals, tile);
  add_shifts(totals, x);

  for (std::int64_t group = 0; group < tile.depth; ++group, weights.advance(), x += tile.x_stride) {
    prefetch_lines(weights.lines + stream_ahead, Layout{code, 0}.group_bytes());
    INGOT_UNROLLED for (int v = 0; v < vectors_per_panel; ++v) {
      Integers sums[2] = {start_pass(*x, 0), start_pass(*x, 1)};
      INGOT_UNROLLED for (int quad = 0; quad < group_quads; ++quad) {
        add_products(sums[quad % 2], weights.levels(v, quad), broadcast_quad(*x, quad));
      }
      totals[0][v] =
          add_group(totals[0][v], hn::Add(end_pass(sums[0]), end_pass(sums[1])), weights.scales(v, 0).scales, *x);
    }
  }
  store_totals(totals, tile);
}

template <int rows, int panels>
using UnpackedProduct = IntegerProduct<UnpackedWeights, rows, panels>;

template <Code code>
struct Stored {
  template <int rows, int panels>
  struct Product {
    static constexpr TileKernel run = [] {
      if constexpr (rows == 1) {
        return multiply_row<code>;
      } else {
        return IntegerProduct<StoredWeights<code>, rows, panels>::run;
      }
    }();
  };
};

Busy keep_dots_busy(std::int64_t rounds) {
  Integers sums[busy_sums];
  INGOT_UNROLLED for (int i = 0; i < busy_sums; ++i) sums[i] = hn::Set(integers, i);
  for (std::int64_t round = 0; round < rounds; ++round) {
    INGOT_UNROLLED for (Integers& sum : sums) add_products(sum, hn::BitCast(bytes, sum), hn::Set(integers, 0x01020304));
  }
  INGOT_UNROLLED for (int i = 1; i < busy_sums; ++i) sums[0] = hn::Xor(sums[0], sums[i]);
  return {rounds * busy_sums * lanes * quantized::quad_size, static_cast<float>(hn::GetLane(sums[0]))};
}
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace
}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();

namespace ingot::cpu::INGOT_PATH {

void set_integer_kernels(QuantizedKernels& kernels) {
  kernels.set<quantized::Family::rotated>([]<Code code>() {
    return FormatKernels{.round_input = round_input,
                         .unpack = unpack<code>,
                         .tiles = tile_table<UnpackedProduct, panels_per_integer_tile>(keep_dots_busy),
                         .stored_tiles = tile_table<Stored<code>::template Product, 1>(nullptr),
                         .most_stored_rows = most_stored_rows};
  });
  set_block_kernels(kernels);
}

}  // namespace ingot::cpu::INGOT_PATH
