// A product of many rows of x. A group brings tiles of x and of the weights into shared memory, TILE_DEPTH deep. A
// thread's results are TILE_LINES rows and TILE_LANES columns apart, so that its neighbours' lie beside them.
#include "products.h"

#define TILE_DEPTH 32
#define TILE_FOURS (TILE_DEPTH / 4)
#define TILE_STRIDE (TILE_FOURS + 1)  // Odd, so that neighbouring rows start in different banks.
#define TILE_LINES (GROUP_THREADS / TILE_LANES)
#define TILE_ROWS (TILE_LINES * TILE_THREAD_ROWS)
#define TILE_THREAD_COLUMNS (TILE_COLUMNS / TILE_LANES)
#define TILE_SUMS (TILE_THREAD_ROWS * TILE_THREAD_COLUMNS)

/// A group's results, and a thread's place among them.
typedef struct {
  int64_t first_row;
  int64_t first_column;
  int32_t rows;
  int32_t width;
  int32_t line;
  int32_t lane;
} Tile;

INGOT_FUNCTION Tile tile_of(LinearParameters p, Share share, int32_t member) {
  Tile tile;
  tile.width = p.gated ? TILE_COLUMNS / 2 : TILE_COLUMNS;
  tile.first_row = share.band * TILE_ROWS;
  tile.first_column = share.block * tile.width;
  tile.rows = at_most(p.rows - tile.first_row, TILE_ROWS);
  tile.line = member / TILE_LANES;
  tile.lane = member % TILE_LANES;
  return tile;
}

INGOT_FUNCTION void stage_inputs(INGOT_SHARED_PTR(float4) inputs, INGOT_DEVICE_PTR(const float) x, Tile tile,
                                 int64_t start, int64_t depth, int32_t member) {
  for (int32_t i = member; i < TILE_ROWS * TILE_FOURS; i += GROUP_THREADS) {
    const int64_t row = tile.first_row + min(i / TILE_FOURS, tile.rows - 1);
    inputs[i / TILE_FOURS * TILE_STRIDE + i % TILE_FOURS] =
        load_four(x + row * depth, start + i % TILE_FOURS * 4, depth);
  }
}

/// The rows of `factors` are `stride` apart.
INGOT_FUNCTION void add_tile_products(INGOT_PRIVATE_PTR(float) sums, Tile tile, INGOT_SHARED_PTR(const float4) inputs,
                                      INGOT_SHARED_PTR(const float4) factors, int32_t stride) {
  for (int32_t f = 0; tile.line < tile.rows && f < TILE_FOURS; ++f) {
    INGOT_UNROLL for (int32_t r = 0; r < TILE_THREAD_ROWS; ++r) {
      const float4 four = inputs[(tile.line + r * TILE_LINES) * TILE_STRIDE + f];
      INGOT_UNROLL for (int32_t c = 0; c < TILE_THREAD_COLUMNS; ++c) {
        const int32_t i = r * TILE_THREAD_COLUMNS + c;
        sums[i] = add_dot(sums[i], four, factors[(tile.lane + c * TILE_LANES) * stride + f]);
      }
    }
  }
}

/// A loop that is not unrolled holds the activations once. It reads a copy, so that `sums` can stay in registers.
#define FINISH_TILE(tile, sums)                                                                                 \
  do {                                                                                                          \
    float results[TILE_SUMS];                                                                                   \
    INGOT_UNROLL for (int32_t i = 0; i < TILE_SUMS; ++i) results[i] = sums[i];                                  \
    for (int32_t r = 0; tile.line + r * TILE_LINES < tile.rows; ++r) {                                          \
      for (int32_t c = 0; tile.lane + c * TILE_LANES < tile.width; ++c) {                                       \
        const int32_t i = r * TILE_THREAD_COLUMNS + c;                                                          \
        const float up = p.gated ? results[i + TILE_THREAD_COLUMNS / 2] : 0.0F;                                 \
        FINISH(tile.first_row + tile.line + r * TILE_LINES, tile.first_column + tile.lane + c * TILE_LANES,     \
               results[i], up);                                                                                 \
      }                                                                                                         \
    }                                                                                                           \
  } while (0)
