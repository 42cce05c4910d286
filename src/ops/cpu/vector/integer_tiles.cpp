// Products with quantized weights. As in tiles.cpp each lane is an output column; a quad of x is broadcast against a
// line of levels. The sums of a group are exact, and are then scaled into floats.
#include <cstring>
#include <limits>

#include "ops/cpu/tile_table.hpp"
#include "ops/cpu/vector/dot.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

using quantized::Code;
using quantized::group_quads;
using quantized::Layout;

constexpr int panels_per_integer_tile = vectors_per_panel == 1 ? max_integer_panels : 1;

/// With AVX2 the multiplications leave pipes free, on which decoding the levels again for each tile costs nothing.
constexpr std::int64_t most_stored_rows =
    HWY_TARGET == HWY_AVX2 ? std::numeric_limits<std::int64_t>::max() : max_tile_rows;

HWY_INLINE Bytes load_line(const std::byte* lines, std::int64_t line) {
  return hn::Load(bytes, reinterpret_cast<const std::uint8_t*>(lines + line * line_bytes));
}

HWY_INLINE Integers broadcast_quad(const InputGroup& x, std::int64_t quad) {
  std::int32_t four = 0;
  std::memcpy(&four, &x.levels[quad * quantized::quad_size], sizeof four);
  return hn::Set(integers, four);
}

/// Rightward for a positive count. Bits cross between bytes, so a mask must follow.
HWY_INLINE Bytes shifted(Bytes x, int count) {
  const Words fours = hn::BitCast(words, x);
  return hn::BitCast(bytes, count >= 0 ? hn::ShiftRightSame(fours, count) : hn::ShiftLeftSame(fours, -count));
}

/// A quad's levels as add_products takes them. In an unrolled loop, the shifts are constants.
template <Code code>
HWY_INLINE Bytes levels_of(const std::byte* lines, int quad) {
  const Bytes zero = hn::Set(bytes, quantized::zero_of(code));
  const Bytes nibbles = hn::And(shifted(load_line(lines, quad / 2), quad % 2 * 4), hn::Set(bytes, 0xF));
  if constexpr (code == Code::q4) {
    const Bytes table = hn::LoadDup128(bytes, reinterpret_cast<const std::uint8_t*>(quantized::q4_levels.data()));
    return hn::TableLookupBytes(takes_unsigned ? hn::Add(table, zero) : table, nibbles);
  } else {
    const Bytes stored = code == Code::q8
                             ? load_line(lines, quad)
                             : hn::OrAnd(nibbles, hn::Set(bytes, 0x10),
                                         shifted(load_line(lines, group_quads / 2 + quad / 8), quad % 8 - 4));
    return takes_unsigned ? stored : hn::Sub(stored, zero);
  }
}

HWY_INLINE Floats load_scales(const std::byte* panel, std::int64_t group, std::int64_t v) {
  constexpr hn::Rebind<std::uint16_t, decltype(floats)> halves;
  const auto* scales = reinterpret_cast<const std::uint16_t*>(panel + Layout::scales_offset(group));
  return low_halves(hn::PromoteTo(words, hn::LoadU(halves, scales + v * lanes)));
}

template <Code code>
void unpack(const Layout& layout, const std::byte* panel, Interval groups, UnpackedGroup* out) {
  for (std::int64_t group = groups.begin; group < groups.end; ++group, ++out) {
    for (std::int64_t v = 0; v < vectors_per_panel; ++v) {
      const std::byte* lines = panel + layout.lines_offset(group) + v * sizeof(Bytes);
      hn::Store(load_scales(panel, group, v), floats, &out->scales[v * lanes]);
      INGOT_UNROLLED for (int quad = 0; quad < group_quads; ++quad) {
        hn::Store(levels_of<code>(lines, quad), bytes, &out->levels[quad * line_bytes + v * sizeof(Bytes)]);
      }
    }
  }
}

/// The weights of a tile, group by group: unpacked, or one panel as it is stored.
struct UnpackedWeights {
  explicit UnpackedWeights(const Tile& tile) : group{reinterpret_cast<const UnpackedGroup*>(tile.weights)} {}

  HWY_INLINE const UnpackedGroup& panel_of(int v) const { return group[v / vectors_per_panel * max_block_groups]; }
  HWY_INLINE Bytes levels(int v, int quad) const {
    return hn::Load(bytes, &panel_of(v).levels[quad * line_bytes + v % vectors_per_panel * sizeof(Bytes)]);
  }
  HWY_INLINE Floats scales(int v) const {
    return hn::Load(floats, &panel_of(v).scales[v % vectors_per_panel * std::size_t{lanes}]);
  }
  HWY_INLINE void advance() { ++group; }

  const UnpackedGroup* group;
};

template <Code code>
struct StoredWeights {
  explicit StoredWeights(const Tile& tile) : lines{tile.weights}, group_scales{tile.scales} {}

  HWY_INLINE Bytes levels(int v, int quad) const { return levels_of<code>(lines + v * sizeof(Bytes), quad); }
  HWY_INLINE Floats scales(int v) const { return load_scales(group_scales, 0, v); }
  HWY_INLINE void advance() {
    lines += Layout{code, 0}.group_bytes();
    group_scales += Layout::scales_offset(1);
  }

  const std::byte* lines;
  const std::byte* group_scales;
};

HWY_INLINE Floats first_total(const Tile& tile, const InputGroup& x, std::int64_t row, std::int64_t v) {
  const Floats addend =
      tile.addend ? hn::LoadU(floats, tile.addend + row * tile.addend_stride + v * lanes) : hn::Zero(floats);
  return hn::Add(addend, hn::Set(floats, x.shift));
}

HWY_INLINE Floats add_group(Floats total, Integers sum, Floats scales, const InputGroup& x) {
  return hn::MulAdd(hn::Mul(hn::ConvertTo(floats, sum), scales), hn::Set(floats, x.scale), total);
}

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would lose the target attribute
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
    INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
      INGOT_UNROLLED for (std::int64_t v = 0; v < vectors; ++v) totals[row][v] = first_total(tile, x[row], row, v);
      INGOT_UNROLLED for (int p = 0; p < panels; ++p) {
        __builtin_prefetch(tile.out + row * tile.out_stride + p * panel_rows, /*rw=*/1);
      }
    }

    Weights weights{tile};
    const std::byte* upcoming = tile.upcoming;
    for (std::int64_t group = 0; group < tile.depth; ++group, weights.advance(), x += tile.x_stride) {
      prefetch_lines(upcoming, tile.upcoming_bytes);
      upcoming += tile.upcoming_bytes;
      if constexpr (rows > max_prefetching_rows) {
        INGOT_UNROLLED for (std::size_t line = 0; line < rows * sizeof(InputGroup); line += line_bytes) {
          __builtin_prefetch(reinterpret_cast<const std::byte*>(x + rows) + line);  // For the next tile.
        }
      }
      Sums sums[passes];
      INGOT_UNROLLED for (int pass = 0; pass < passes; ++pass) take_pass(sums[pass], x, weights, pass);
      INGOT_UNROLLED for (int v = 0; v < vectors; ++v) {
        const Floats scales = weights.scales(v);
        INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
          const Integers sum = passes == 1 ? sums[0][row][v] : hn::Add(sums[0][row][v], sums[passes - 1][row][v]);
          totals[row][v] = add_group(totals[row][v], sum, scales, x[row]);
        }
      }
    }

    INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
      INGOT_UNROLLED for (std::int64_t v = 0; v < vectors; ++v) {
        hn::StoreU(totals[row][v], floats, tile.out + row * tile.out_stride + v * lanes);
      }
    }
  }
};

/// One row of x and a whole panel as it is stored, where memory sets the pace. Each line is loaded once. The even and
/// the odd quads have sums of their own on every path, which halves the wait for each addition.
template <Code code>
void multiply_row(const Tile& tile) {
  const auto* x = static_cast<const InputGroup*>(tile.x);
  StoredWeights<code> weights{tile};
  prefetch_lines(tile.scales + stream_ahead, tile.weights - tile.scales);
  Floats totals[vectors_per_panel];
  INGOT_UNROLLED for (std::int64_t v = 0; v < vectors_per_panel; ++v) totals[v] = first_total(tile, *x, 0, v);

  for (std::int64_t group = 0; group < tile.depth; ++group, weights.advance(), x += tile.x_stride) {
    prefetch_lines(weights.lines + stream_ahead, Layout{code, 0}.group_bytes());
    INGOT_UNROLLED for (int v = 0; v < vectors_per_panel; ++v) {
      Integers sums[2] = {start_pass(*x, 0), start_pass(*x, 1)};
      INGOT_UNROLLED for (int quad = 0; quad < group_quads; ++quad) {
        add_products(sums[quad % 2], weights.levels(v, quad), broadcast_quad(*x, quad));
      }
      totals[v] = add_group(totals[v], hn::Add(end_pass(sums[0]), end_pass(sums[1])), weights.scales(v), *x);
    }
  }
  INGOT_UNROLLED for (std::int64_t v = 0; v < vectors_per_panel; ++v)
      hn::StoreU(totals[v], floats, tile.out + v * lanes);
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

IntegerKernels integer_kernels() {
  return {.round_input = round_input,
          .tiles = tile_table<UnpackedProduct, panels_per_integer_tile>(keep_dots_busy),
          .unpack = {unpack<Code::q4>, unpack<Code::q5>, unpack<Code::q8>},
          .stored_tiles = {tile_table<Stored<Code::q4>::Product, 1>(nullptr),
                           tile_table<Stored<Code::q5>::Product, 1>(nullptr),
                           tile_table<Stored<Code::q8>::Product, 1>(nullptr)},
          .most_stored_rows = most_stored_rows};
}

}  // namespace ingot::cpu::INGOT_PATH
