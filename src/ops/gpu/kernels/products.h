// A product kernel takes x [rows, depth] and up to three sets of weights [columns, depth], bias [columns] and out
// [rows, columns]. A gated pair is sets 0 and 1; it writes out0, whose shape the residual has too. Where a gated pair
// takes n rows of weights, the first half are the gate's and the second the same rows of the other matrix.
#include "common.h"
#include "activations.h"
#include "stored.h"

#define PRODUCT_SET(n) INGOT_IN(Stored, weights##n), INGOT_IN(float, bias##n), INGOT_OUT(float, out##n)
#define PRODUCT_BUFFERS INGOT_IN(float, x), INGOT_IN(float, residual), PRODUCT_SET(0), PRODUCT_SET(1), PRODUCT_SET(2)
#define OF_PRODUCT(name, product) ((product) == 0 ? name##0 : (product) == 1 ? name##1 : name##2)
// An index that is not constant would take the parameters out of registers.
#define AT_PRODUCT(array, product) ((product) == 0 ? (array)[0] : (product) == 1 ? (array)[1] : (array)[2])

/// A group's share of the results.
typedef struct {
  int64_t band;
  int64_t block;
  int64_t columns;
  int32_t product;
} Share;

/// Neighbouring groups take the same weights, which then stay in the cache.
INGOT_FUNCTION Share share_of(LinearParameters p, int64_t group) {
  const int64_t block = p.bands == 1 ? group : group / p.bands;
  Share share;
  share.band = group - block * p.bands;
  share.product = block >= p.first_block[2] ? 2 : block >= p.first_block[1] ? 1 : 0;
  share.block = block - AT_PRODUCT(p.first_block, share.product);
  share.columns = AT_PRODUCT(p.columns, share.product);
  return share;
}

/// Of `count` rows of weights, from `first_column` on, the matrix, the number and the start of one. Those past the
/// matrix repeat its last.
#define MATRIX_OF(slot, count) (p.gated && (slot) >= (count) / 2 ? weights1 : OF_PRODUCT(weights, share.product))
#define ROW_OF(first_column, slot, count) \
  min((first_column) + (p.gated ? (slot) % ((count) / 2) : (slot)), share.columns - 1)
#define WEIGHT_ROW(first_column, slot, count) (MATRIX_OF(slot, count) + ROW_OF(first_column, slot, count) * p.depth)

/// One result, from its sum and from that of the second product of a gated pair.
INGOT_FUNCTION float finished(LinearParameters p, Share share, int64_t row, int64_t column, float sum, float up,
                              INGOT_DEVICE_PTR(const float) bias, INGOT_DEVICE_PTR(const float) up_bias,
                              INGOT_DEVICE_PTR(const float) residual) {
  if ((p.biases >> share.product) & 1U) sum += bias[column];
  if (p.has_residual) sum += residual[row * share.columns + column];
  if (p.activation != ACTIVATION_NONE) sum = activation_value(p.activation, sum);
  if (p.gated) sum *= p.biases & 2U ? up + up_bias[column] : up;
  return sum;
}

#define FINISHED(row, column, sum, up) \
  finished(p, share, row, column, sum, up, OF_PRODUCT(bias, share.product), bias1, residual)

/// Writes it, unless it lies outside the matrix.
#define FINISH(row, column, sum, up)                                                                   \
  do {                                                                                                 \
    if ((row) >= p.rows || (column) >= share.columns) break;                                           \
    OF_PRODUCT(out, share.product)[(row) * share.columns + (column)] = FINISHED(row, column, sum, up); \
  } while (0)
