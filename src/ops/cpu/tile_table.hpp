#pragma once

#include <utility>

#include "ops/cpu/kernels.hpp"

namespace ingot::cpu {

/// The kernels `Family<rows, panels>::run` for every size of tile up to `most_panels`.
template <template <int, int> class Family, int most_panels>
TileKernels tile_table(Busy (*keep_busy)(std::int64_t)) {
  TileKernels table{.panels = most_panels, .keep_busy = keep_busy};
  [&table]<int... i>(std::integer_sequence<int, i...>) {
    ((table.by_size[i / max_tile_rows][i % max_tile_rows] = Family<i % max_tile_rows + 1, i / max_tile_rows + 1>::run),
     ...);
  }(std::make_integer_sequence<int, most_panels * max_tile_rows>{});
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
