// Tiles of a matrix product over the packed layout of layout.hpp: each lane of a sum is one output column, and each
// element of x is broadcast against a line of weights.
#include "ops/cpu/vector/totals.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

// Six rows of sums take 12 of AVX2's 16 registers, and 24 of the 32 that AVX-512 and NEON have.
constexpr int panels_per_tile = vectors_per_panel == 1 ? max_tile_panels : 1;
constexpr int panels_of_few_rows = lanes > 1 ? std::max(panels_per_tile, 2) : 1;

/// Loads the first or second of two neighbouring columns.
template <class Weight, int column>
HWY_INLINE Floats load_column(const std::byte* pair) {
  if constexpr (std::is_same_v<Weight, float>) {
    return hn::Load(floats, reinterpret_cast<const float*>(pair + column * line_bytes));
  } else {
    const Words both = hn::Load(words, reinterpret_cast<const std::uint32_t*>(pair));
    return column == 0 ? low_halves(both) : high_halves(both);
  }
}

template <class Weight, int rows, int panels>
struct Product {
  static constexpr int vectors = panels * vectors_per_panel;
  static constexpr std::int64_t pair_bytes = 2 * panel_rows * sizeof(Weight);

  using Sums = Floats[rows][vectors];  // NOLINT(modernize-avoid-c-arrays): std::array would lose the target attribute

  template <int column>
  static HWY_INLINE void add_column(Sums& sums, const Tile& tile, const float* x, const std::byte* pair) {
    Floats weights[vectors];  // NOLINT(modernize-avoid-c-arrays)
    INGOT_UNROLLED for (int v = 0; v < vectors; ++v) {
      const std::byte* panel = pair + v / vectors_per_panel * tile.panel_bytes;
      weights[v] = load_column<Weight, column>(panel + v % vectors_per_panel * sizeof(Floats));
    }
    INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
      const Floats factor = hn::Set(floats, x[row * tile.x_stride + column]);
      INGOT_UNROLLED for (int v = 0; v < vectors; ++v) sums[row][v] = hn::MulAdd(factor, weights[v], sums[row][v]);
    }
  }

  static void run(const Tile& given) {
    const Tile tile = given;  // A copy cannot alias the output.
    Sums sums;
    load_totals(sums, tile);

    const auto* x = static_cast<const float*>(tile.x);
    const std::byte* pair = tile.weights;
    for (const float* end = x + tile.depth / 2 * 2; x != end; x += 2, pair += pair_bytes) {
      INGOT_UNROLLED for (int p = 0; rows <= max_prefetching_rows && p < panels; ++p) {
        prefetch_lines(pair + p * tile.panel_bytes + tile.ahead, pair_bytes);
      }
      add_column<0>(sums, tile, x, pair);
      add_column<1>(sums, tile, x, pair);
    }
    if (tile.depth % 2 != 0) add_column<0>(sums, tile, x, pair);

    store_totals(sums, tile);
  }
};

Busy keep_floats_busy(std::int64_t rounds) {
  const Floats half = hn::Set(floats, 0.5F);
  Floats sums[busy_sums];  // NOLINT(modernize-avoid-c-arrays)
  INGOT_UNROLLED for (int i = 0; i < busy_sums; ++i) sums[i] = hn::Set(floats, static_cast<float>(i + 2));
  for (std::int64_t round = 0; round < rounds; ++round) {
    INGOT_UNROLLED for (Floats& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
  INGOT_UNROLLED for (int i = 1; i < busy_sums; ++i) sums[0] = hn::Add(sums[0], sums[i]);
  return {rounds * busy_sums * lanes, hn::GetLane(sums[0])};
}

template <int rows, int panels>
using F32Product = Product<float, rows, panels>;

template <int rows, int panels>
using Bf16Product = Product<BFloat16, rows, panels>;

}  // namespace
}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();

namespace ingot::cpu::INGOT_PATH {

TileKernels f32_tiles() {
  return tile_table<F32Product, panels_per_tile, panels_of_few_rows>(lanes > 1 ? keep_floats_busy : nullptr);
}

TileKernels bf16_tiles() { return tile_table<Bf16Product, panels_per_tile, panels_of_few_rows>(nullptr); }

}  // namespace ingot::cpu::INGOT_PATH
