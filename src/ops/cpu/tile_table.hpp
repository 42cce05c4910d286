#pragma once

#include <utility>

#include "ops/cpu/kernels.hpp"

namespace ingot::cpu {

/// The kernels `Family<rows, panels>::run` for every size of tile up to `most_panels`. Tiles of one or two rows may
/// have more, since they have registers to spare and need more sums to hide the latency of each.
template <template <int, int> class Family, int most_panels, int most_of_few_rows = most_panels>
TileKernels tile_table(Busy (*keep_busy)(std::int64_t)) {
  TileKernels table{.keep_busy = keep_busy};
  const auto add = [&table]<int i>() {
    constexpr int rows = i % max_tile_rows + 1;
    constexpr int panels = i / max_tile_rows + 1;
    if constexpr (panels <= (rows <= 2 ? most_of_few_rows : most_panels)) {
      table.by_size[panels - 1][rows - 1] = Family<rows, panels>::run;
      table.panels[rows - 1] = panels;
    }
  };
  [&add]<int... i>(std::integer_sequence<int, i...>) {
    (add.template operator()<i>(), ...);
  }(std::make_integer_sequence<int, max_tile_panels * max_tile_rows>{});
  return table;
}

}  // namespace ingot::cpu

/// A loop over a tile's rows or vectors must be unrolled, or the sums leave the registers. Under a sanitizer, the
/// unrolled tiles would take minutes to compile.
#ifdef INGOT_ROLLED_LOOPS
#define INGOT_UNROLLED
#else
#define INGOT_UNROLLED _Pragma("GCC unroll 16")
#endif
