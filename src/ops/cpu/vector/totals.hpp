#pragma once

#include "ops/cpu/tile_table.hpp"
#include "ops/cpu/vector/path.hpp"

// How every kind of tile starts and ends. Its totals are [rows of x, vectors of output columns].
HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would lose the target attribute
template <int rows, int vectors>
HWY_INLINE void load_totals(Floats (&totals)[rows][vectors], const Tile& tile) {
  INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
    INGOT_UNROLLED for (std::int64_t v = 0; v < vectors; ++v) {
      totals[row][v] =
          tile.addend ? hn::LoadU(floats, tile.addend + row * tile.addend_stride + v * lanes) : hn::Zero(floats);
    }
  }
}

/// The same for a tile that is over soon, and so asks at once for its results' lines, and for the addends of the rows
/// that follow, which the next tile takes.
template <int rows, int vectors>
HWY_INLINE void start_totals(Floats (&totals)[rows][vectors], const Tile& tile) {
  load_totals(totals, tile);
  INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
    INGOT_UNROLLED for (int p = 0; p < vectors / vectors_per_panel; ++p) {
      __builtin_prefetch(tile.out + row * tile.out_stride + p * panel_rows, /*rw=*/1);
      if (rows > max_prefetching_rows && tile.addend)
        __builtin_prefetch(tile.addend + (rows + row) * tile.addend_stride + p * panel_rows);
    }
  }
}

template <int rows, int vectors>
HWY_INLINE void store_totals(const Floats (&totals)[rows][vectors], const Tile& tile) {
  INGOT_UNROLLED for (int row = 0; row < rows; ++row) {
    INGOT_UNROLLED for (std::int64_t v = 0; v < vectors; ++v) {
      hn::StoreU(totals[row][v], floats, tile.out + row * tile.out_stride + v * lanes);
    }
  }
}
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
