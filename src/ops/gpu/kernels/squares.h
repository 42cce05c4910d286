// Products in squares of SQUARE by SQUARE, through shared memory. A thread has one column of the result, its lane, and
// every SUBGROUPS-th row.
#include "common.h"

#define SQUARE_STRIDE (SQUARE + 1)
#define SQUARE_WORDS (SQUARE * SQUARE_STRIDE)
#define OWN_ROWS (SQUARE / SUBGROUPS)
#define OWN_COLUMN ((int32_t)local_id(0) % SQUARE)
#define OWN_ROW(k) ((int32_t)local_id(0) / SQUARE + (k) * SUBGROUPS)

/// Some rows of a matrix in a buffer, in elements.
typedef struct {
  int64_t start;
  int64_t row_stride;
  int64_t column_stride;
  int64_t columns;
  int32_t rows;
} Band;

/// Brings in the columns from `first` on, with zeros past the edges. Neighbouring threads read neighbouring elements.
INGOT_FUNCTION void stage(INGOT_SHARED_PTR(float) square, INGOT_DEVICE_PTR(const float) x, Band band, int64_t first,
                          int32_t member) {
  for (int32_t i = member; i < SQUARE * SQUARE; i += GROUP_THREADS) {
    const int32_t row = band.column_stride == 1 ? i / SQUARE : i % SQUARE;
    const int32_t column = band.column_stride == 1 ? i % SQUARE : i / SQUARE;
    const bool is_inside = row < band.rows && first + column < band.columns;
    square[row * SQUARE_STRIDE + column] =
        is_inside ? x[band.start + row * band.row_stride + (first + column) * band.column_stride] : 0.0F;
  }
}

/// Adds `depth` terms of a times b to a thread's sums. Those of its column of b lie `step` apart.
INGOT_FUNCTION void add_square(INGOT_PRIVATE_PTR(float) sums, INGOT_SHARED_PTR(const float) a,
                               INGOT_SHARED_PTR(const float) column, int32_t step, int32_t depth, int32_t member) {
  for (int32_t d = 0; d < depth; ++d) {
    const float factor = column[d * step];
    INGOT_UNROLL for (int32_t k = 0; k < OWN_ROWS; ++k) {
      sums[k] = fma(a[(member / SQUARE + k * SUBGROUPS) * SQUARE_STRIDE + d], factor, sums[k]);
    }
  }
}

// These two work in the kernel's shared squares `left` and `right`.

/// Adds the dot product of each row of one band with each row of the other to `sums`.
#define COMPARE(sums, a, a_band, b, b_band)                                                               \
  for (int64_t from = 0; from < a_band.columns; from += SQUARE) {                                         \
    stage(left, a, a_band, from, (int32_t)local_id(0));                                                   \
    stage(right, b, b_band, from, (int32_t)local_id(0));                                                  \
    group_barrier();                                                                                      \
    add_square(sums, left, right + OWN_COLUMN * SQUARE_STRIDE, 1, at_most(a_band.columns - from, SQUARE), \
               (int32_t)local_id(0));                                                                     \
    group_barrier();                                                                                      \
  }

/// target = `kept` + the square `weights` times source, where `kept` may use the element's `row` and its `place`.
#define MIX(weights, source, source_band, target, target_band, kept)                                            \
  for (int64_t from = 0; from < target_band.columns; from += SQUARE) {                                          \
    stage(right, source, source_band, from, (int32_t)local_id(0));                                              \
    group_barrier();                                                                                            \
    float mixed[OWN_ROWS] = {0.0F};                                                                             \
    add_square(mixed, weights, right + OWN_COLUMN, SQUARE_STRIDE, source_band.rows, (int32_t)local_id(0));      \
    INGOT_UNROLL for (int32_t k = 0; k < OWN_ROWS; ++k) {                                                       \
      const int32_t row = OWN_ROW(k);                                                                           \
      const int64_t place = target_band.start + row * target_band.row_stride + from + OWN_COLUMN;               \
      if (row < target_band.rows && from + OWN_COLUMN < target_band.columns) target[place] = (kept) + mixed[k]; \
    }                                                                                                           \
    group_barrier();                                                                                            \
  }
