// Products on Intel's matrix tiles. Sixteen lines of a panel, of bf16 pairs or of unpacked levels, are the second
// operand of one instruction as they lie, and the first is 64 bytes of each of up to 16 rows of x.
#include "ops/cpu/amx/products.hpp"

#include <immintrin.h>

#include <algorithm>

#include "ops/cpu/amx/tiles.hpp"
#include "ops/cpu/tile_table.hpp"

#define INGOT_AVX512 __attribute__((target("avx512f")))

namespace ingot::cpu::amx {
namespace {

constexpr std::int64_t tile_bytes = matrix_rows * line_bytes;
constexpr std::int64_t float_bytes = sizeof(float);

// The tiles of a product in bf16. The sums come first, two for each band of rows.
constexpr int first_x = 4;
constexpr int first_weights = 6;

/// Up to two bands of rows by two panels, over the whole depth.
template <int bands, int panels>
class PairBlock {
 public:
  PairBlock(const Tile& tile, std::int64_t row, std::int64_t panel) : tile_{tile}, row_{row}, panel_{panel} {}

  void multiply() const {
    for_each_sum([this]<int sums>(std::int64_t row, std::int64_t column) {
      if (!tile_.addend) return clear_tile<sums>();
      load_tile<sums>(tile_.addend + row * tile_.addend_stride + column, tile_.addend_stride * float_bytes);
    });
    for (std::int64_t step = 0; step < tile_.depth / matrix_depth; ++step) {
      load_weights<0>(step);
      if constexpr (panels > 1) load_weights<1>(step);
      add_band<0>(step);
      if constexpr (bands > 1) add_band<1>(step);
    }
    for_each_sum([this]<int sums>(std::int64_t row, std::int64_t column) {
      store_tile<sums>(tile_.out + row * tile_.out_stride + column, tile_.out_stride * float_bytes);
    });
  }

 private:
  void for_each_sum(const auto& body) const {
    const std::int64_t column = panel_ * panel_rows;
    body.template operator()<0>(row_, column);
    if constexpr (panels > 1) body.template operator()<1>(row_, column + panel_rows);
    if constexpr (bands > 1) body.template operator()<2>(row_ + matrix_rows, column);
    if constexpr (bands > 1 && panels > 1) body.template operator()<3>(row_ + matrix_rows, column + panel_rows);
  }

  /// The first rows bring the weights from memory. Near a panel's end they ask for those of the next block.
  template <int panel>
  void load_weights(std::int64_t step) const {
    const std::byte* start = tile_.weights + (panel_ + panel) * tile_.panel_bytes;
    const std::int64_t ahead = step * tile_bytes + tile_.ahead / panels;
    const std::int64_t skipped = ahead < tile_.panel_bytes ? 0 : (panels - 1) * tile_.panel_bytes;
    if (row_ == 0) prefetch_lines(start + ahead + skipped, tile_bytes);
    load_tile<first_weights + panel>(start + step * tile_bytes, line_bytes);
  }

  template <int band>
  void add_band(std::int64_t step) const {
    const BFloat16* x = static_cast<const BFloat16*>(tile_.x) + (row_ + band * matrix_rows) * tile_.x_stride;
    load_tile<first_x + band>(x + step * matrix_depth, tile_.x_stride * std::int64_t{sizeof(BFloat16)});
    add_pair_products<2 * band, first_x + band, first_weights>();
    if constexpr (panels > 1) add_pair_products<2 * band + 1, first_x + band, first_weights + 1>();
  }

  const Tile& tile_;
  std::int64_t row_;
  std::int64_t panel_;
};

template <int bands>
void multiply_bands(const Tile& tile, std::int64_t row, std::int64_t panels) {
  for (std::int64_t panel = 0; panel + 1 < panels; panel += 2) PairBlock<bands, 2>{tile, row, panel}.multiply();
  if (panels % 2 != 0) PairBlock<bands, 1>{tile, row, panels - 1}.multiply();
}

using GroupSums = std::array<std::int32_t, matrix_rows * panel_rows>;

/// Even and odd groups have tiles of their own, so that one's instructions need not wait for the other's.
template <int parity>
void sum_group(const InputGroup* x, const UnpackedGroup& weights, GroupSums& sums) {
  clear_tile<parity>();
  load_tile<first_x + parity>(x, sizeof(InputGroup));
  load_tile<first_weights + parity>(weights.levels.data(), line_bytes);
  add_byte_products<parity, first_x + parity, first_weights + parity>();
  store_tile<parity>(sums.data(), line_bytes);
}

/// One band of rows by one panel. A group's sums are scaled as in integer_tiles.cpp, while the tiles work two groups
/// further on.
// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the vector type's attributes
INGOT_AVX512 void multiply_level_block(const Tile& tile, std::int64_t first_row, std::int64_t panel,
                                       const std::byte* upcoming) {
  constexpr std::int64_t lead = 2;
  constexpr std::int64_t ring = 4;
  const InputGroup* x = static_cast<const InputGroup*>(tile.x) + first_row;
  const auto* weights = reinterpret_cast<const UnpackedGroup*>(tile.weights + panel * tile.panel_bytes);
  __m512 totals[matrix_rows];
  INGOT_UNROLLED for (std::int64_t row = 0; row < matrix_rows; ++row) {
    const std::int64_t place = (first_row + row) * tile.addend_stride + panel * panel_rows;
    totals[row] = (tile.addend ? _mm512_loadu_ps(tile.addend + place) : _mm512_setzero_ps()) + x[row].shift;
  }

  alignas(line_bytes) std::array<GroupSums, ring> sums;
  for (std::int64_t next = 0; next < tile.depth + lead; ++next) {
    if (next < tile.depth) {
      prefetch_lines(upcoming + next * tile.upcoming_bytes, tile.upcoming_bytes);
      next % 2 == 0 ? sum_group<0>(x + next * tile.x_stride, weights[next], sums[next % ring])
                    : sum_group<1>(x + next * tile.x_stride, weights[next], sums[next % ring]);
    }
    const std::int64_t group = next - lead;
    if (group < 0) continue;
    const __m512 scales = _mm512_load_ps(weights[group].scales.data());
    INGOT_UNROLLED for (std::int64_t row = 0; row < matrix_rows; ++row) {
      const InputGroup& own = x[group * tile.x_stride + row];
      const __m512i sum =
          _mm512_add_epi32(_mm512_load_si512(&sums[group % ring][row * panel_rows]), _mm512_set1_epi32(own.offsets[0]));
      const __m512 scaled = _mm512_maskz_cvtepi32_ps(0xFFFF, sum) * scales;
      totals[row] = _mm512_fmadd_ps(scaled, _mm512_set1_ps(own.scale), totals[row]);
    }
  }

  INGOT_UNROLLED for (std::int64_t row = 0; row < matrix_rows; ++row) {
    _mm512_storeu_ps(tile.out + (first_row + row) * tile.out_stride + panel * panel_rows, totals[row]);
  }
}
// NOLINTEND(modernize-avoid-c-arrays)

TileShapes shapes_for(std::int64_t first_band, std::int64_t second_band) {
  return TileShapes{
      {first_band, first_band, second_band, second_band, first_band, second_band, matrix_rows, matrix_rows}};
}

}  // namespace

void multiply_pairs(const Tile& tile, std::int64_t rows, std::int64_t panels) {
  const std::int64_t rest = rows % (2 * matrix_rows);
  if (rest < rows) {
    const TileShapes shapes = shapes_for(matrix_rows, matrix_rows);
    for (std::int64_t row = 0; row < rows - rest; row += 2 * matrix_rows) multiply_bands<2>(tile, row, panels);
  }
  if (rest == 0) return;
  const TileShapes shapes = shapes_for(std::min(rest, matrix_rows), std::max<std::int64_t>(0, rest - matrix_rows));
  rest > matrix_rows ? multiply_bands<2>(tile, rows - rest, panels) : multiply_bands<1>(tile, rows - rest, panels);
}

void multiply_levels(const Tile& tile, std::int64_t rows, std::int64_t panels) {
  const TileShapes shapes = shapes_for(matrix_rows, matrix_rows);
  const std::byte* upcoming = tile.upcoming;
  for (std::int64_t row = 0; row < rows; row += matrix_rows) {
    for (std::int64_t panel = 0; panel < panels; ++panel, upcoming += tile.depth * tile.upcoming_bytes) {
      multiply_level_block(tile, row, panel, upcoming);
    }
  }
}

}  // namespace ingot::cpu::amx
