// Products on tensor cores, which multiply bf16. Where the weights are quantized, both factors are cut into two parts:
// the nearest bf16, and the nearest to what that leaves. Three products of those parts keep 16 bits of each factor, so
// the stored weights are in effect not rounded again.
#include <cuda_bf16.h>
#include <mma.h>

// clang-format off
#include "ops/gpu/kernels/products.h"
#include "ops/gpu/kernels/quantized.h"
// clang-format on

namespace wmma = nvcuda::wmma;

#define SIDE 16
#define QUANTIZED_PARTS 2

using Operand = Stored;
using Eight = Packet;
using Left = wmma::fragment<wmma::matrix_a, SIDE, SIDE, SIDE, __nv_bfloat16, wmma::row_major>;
using Right = wmma::fragment<wmma::matrix_b, SIDE, SIDE, SIDE, __nv_bfloat16, wmma::col_major>;
using Sums = wmma::fragment<wmma::accumulator, SIDE, SIDE, SIDE, float>;

INGOT_FUNCTION uint32_t nearest_pair(float first, float second) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(first, second);
  return __bfloat16_as_ushort(pair.x) | static_cast<uint32_t>(__bfloat16_as_ushort(pair.y)) << 16;
}

INGOT_FUNCTION uint32_t pair_of(const float* values, int32_t part) {
  const uint32_t first = nearest_pair(values[0], values[1]);
  return part == 0 ? first : nearest_pair(values[0] - low_bf16(first), values[1] - high_bf16(first));
}

INGOT_FUNCTION Eight eight_of(const float* values, int32_t part) {
  return {pair_of(values, part), pair_of(values + 2, part), pair_of(values + 4, part), pair_of(values + 6, part)};
}

INGOT_FUNCTION void subgroup_barrier() { __syncwarp(); }
INGOT_FUNCTION void clear_sums(Sums* sums) { wmma::fill_fragment(*sums, 0.0F); }

INGOT_FUNCTION void load_left(Left* left, const Operand* first, int32_t stride) {
  wmma::load_matrix_sync(*left, reinterpret_cast<const __nv_bfloat16*>(first), stride);
}

INGOT_FUNCTION void load_right(Right* right, const Operand* first, int32_t stride) {
  wmma::load_matrix_sync(*right, reinterpret_cast<const __nv_bfloat16*>(first), stride);
}

INGOT_FUNCTION void add_product(Sums* sums, Left* left, Right* right) { wmma::mma_sync(*sums, *left, *right, *sums); }

INGOT_FUNCTION void store_sums(Sums* sums, float* first, int32_t stride) {
  wmma::store_matrix_sync(first, *sums, stride, wmma::mem_row_major);
}

#undef INGOT_CUDA_BOUNDS
#define INGOT_CUDA_BOUNDS __launch_bounds__(GROUP_THREADS, 2)  // For more groups the compiler spills.
#include "ops/gpu/kernels/few_rows.h"

// For cuBLASLt: out is [rows, 3, padded width], with the first part twice and then the second, to meet those of
// gather_rows. A thread for each group of a row, with the rows of a panel side by side.
INGOT_KERNEL(restore_parts, EmbeddingParameters, p, INGOT_IN(Stored, matrix), INGOT_OUT(Operand, out))
const int64_t groups = padded(p.width) / GROUP_WEIGHTS;
const int64_t row = THREAD_NUMBER / PANEL_ROWS / groups * PANEL_ROWS + THREAD_NUMBER % PANEL_ROWS;
const int64_t group = THREAD_NUMBER / PANEL_ROWS % groups;
if (row >= p.rows) return;
float weights[GROUP_WEIGHTS];
load_weights(weights, {matrix, row, p.width}, p.layout, group);
for (int32_t part = 0; part < 3; ++part) {
  INGOT_UNROLL for (int32_t i = 0; i < GROUP_WEIGHTS; i += OCTET) {
    store_packet(out + ((row * 3 + part) * groups + group) * GROUP_WEIGHTS + i, eight_of(weights + i, part / 2));
  }
}
INGOT_END
