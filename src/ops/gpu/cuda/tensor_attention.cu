// Attention of many tokens on tensor cores, for a bf16 cache. Queries and softmax weights are rounded to bf16; scores
// and sums are f32.
//
// A group takes TENSOR_QUERIES queries that share a cache head, 16 to a warp, and goes through tiles of keys with a
// running softmax, for one sequence after another. A tile's values are fetched while its keys are scored, and the next
// keys while the values are mixed.
// wmma does not say which lane holds which element, so scores and weights pass through shared memory, where two lanes
// take each query.
#include <cuda_bf16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include "ops/gpu/kernels/cache.h"

namespace wmma = nvcuda::wmma;

constexpr int side = 16;
static_assert(STORED_BITS == 16 && TENSOR_QUERIES == SUBGROUPS * side);

using Left = wmma::fragment<wmma::matrix_a, side, side, side, __nv_bfloat16, wmma::row_major>;
template <class Order>
using Right = wmma::fragment<wmma::matrix_b, side, side, side, __nv_bfloat16, Order>;
using Sums = wmma::fragment<wmma::accumulator, side, side, side, float>;

/// In shared memory. Its rows are padded by 16 bytes, so that neighbours start in different banks.
template <class Element, int rows, int columns>
struct alignas(32) Tile {
  static constexpr int stride = columns + 16 / sizeof(Element);

  __device__ Element* at(int row, int column) { return elements + row * stride + column; }

  /// The 16 bytes from there on.
  template <class Wide>
  __device__ Wide& wide(int row, int column) {
    return *reinterpret_cast<Wide*>(at(row, column));
  }

  Element elements[rows * stride];
};

INGOT_FUNCTION uint32_t round_pair(float first, float second) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(first, second);
  return __bfloat16_as_ushort(pair.x) | static_cast<uint32_t>(__bfloat16_as_ushort(pair.y)) << 16;
}

INGOT_FUNCTION Packet round_eight(float4 low, float4 high) {
  return {round_pair(low.x, low.y), round_pair(low.z, low.w), round_pair(high.x, high.y), round_pair(high.z, high.w)};
}

/// Of the other lane that has the same query.
INGOT_FUNCTION float of_partner(float value) { return __shfl_xor_sync(INGOT_ALL_LANES, value, side); }

/// A warp's queries, and the attention that they have gathered so far.
template <int head_size>
class WarpQueries {
 public:
  /// As many keys as keep a group within 48 KiB.
  static constexpr int tile_keys = 4096 / head_size;
  using CacheTile = Tile<__nv_bfloat16, tile_keys, head_size>;

  struct Shared {
    Tile<float, side, tile_keys> scores;
    Tile<__nv_bfloat16, side, tile_keys> weights;
    float shrinks[side];
  };

  /// `query` is this lane's.
  __device__ WarpQueries(Shared& shared, const float* query) : shared_{shared} {
    Packet packets[head_steps];
    INGOT_UNROLL for (int d = 0; d < head_steps; ++d) {
      const float* own = query + d * side + half_ * CHUNK;
      packets[d] = round_eight(load_float4(own), load_float4(own + 4));
    }
    INGOT_UNROLL for (int d = 0; d < head_steps; ++d) {
      shared_.weights.template wide<Packet>(row_, half_ * CHUNK) = packets[d];
      __syncwarp();
      wmma::load_matrix_sync(queries_[d], shared_.weights.at(0, 0), shared_.weights.stride);
      __syncwarp();
      wmma::fill_fragment(mixed_[d], 0.0F);
    }
    find_rows();
  }

  __device__ void score(CacheTile& keys) {
    INGOT_UNROLL for (int key = 0; key < tile_keys; key += side) {
      Sums scores;
      wmma::fill_fragment(scores, 0.0F);
      INGOT_UNROLL for (int d = 0; d < head_steps; ++d) {
        Right<wmma::col_major> part;
        wmma::load_matrix_sync(part, keys.at(key, d * side), keys.stride);
        wmma::mma_sync(scores, queries_[d], part, scores);
      }
      wmma::store_matrix_sync(shared_.scores.at(0, key), scores, shared_.scores.stride, wmma::mem_row_major);
    }
    __syncwarp();
  }

  /// Turns the scores into weights, in powers of two. This lane's query sees `count` keys from the tile's `begin` on.
  __device__ void weigh(int begin, unsigned count, float scale) {
    const auto masked = [=](int key, float score) {
      return static_cast<unsigned>(key - begin) < count ? score : -INFINITY;
    };
    const int first = half_ * 4 * lane_fours;
    float4 scores[lane_fours];
    float greatest = maximum_;
    INGOT_UNROLL for (int f = 0; f < lane_fours; ++f) {
      const int key = first + 4 * f;
      const float4 four = scaled(shared_.scores.template wide<float4>(row_, key), scale);
      scores[f] =
          four_of(masked(key, four.x), masked(key + 1, four.y), masked(key + 2, four.z), masked(key + 3, four.w));
      greatest = fmaxf(greatest, fmaxf(fmaxf(scores[f].x, scores[f].y), fmaxf(scores[f].z, scores[f].w)));
    }
    greatest = fmaxf(greatest, of_partner(greatest));
    const float shrink = exp2f(maximum_ - greatest);
    maximum_ = greatest;
    total_ *= shrink;
    INGOT_UNROLL for (int f = 0; f < lane_fours; f += 2) {
      shared_.weights.template wide<Packet>(row_, first + 4 * f) =
          round_eight(add_weights(scores[f]), add_weights(scores[f + 1]));
    }
    if (half_ == 0) shared_.shrinks[row_] = shrink;
    __syncwarp();
  }

  __device__ void mix(CacheTile& values) {
    INGOT_UNROLL for (int i = 0; i < Sums::num_elements; ++i) {
      const float shrink = shared_.shrinks[rows_[i]];
      INGOT_UNROLL for (int d = 0; d < head_steps; ++d) mixed_[d].x[i] *= shrink;
    }
    INGOT_UNROLL for (int key = 0; key < tile_keys; key += side) {
      Left weights;
      wmma::load_matrix_sync(weights, shared_.weights.at(0, key), shared_.weights.stride);
      INGOT_UNROLL for (int d = 0; d < head_steps; ++d) {
        Right<wmma::row_major> part;
        wmma::load_matrix_sync(part, values.at(key, d * side), values.stride);
        wmma::mma_sync(mixed_[d], weights, part, mixed_[d]);
      }
    }
  }

  /// `result` is this lane's, or null. A query that saw no key gives zeros.
  __device__ void write(float* result) {
    const float total = total_ + of_partner(total_);
    const float factor = 1.0F / total;
    INGOT_UNROLL for (int d = 0; d < head_steps; ++d) {
      __syncwarp();
      wmma::store_matrix_sync(shared_.scores.at(0, 0), mixed_[d], shared_.scores.stride, wmma::mem_row_major);
      __syncwarp();
      INGOT_UNROLL for (int f = 0; f < 2; ++f) {
        const int column = half_ * CHUNK + 4 * f;
        const float4 four = scaled(shared_.scores.template wide<float4>(row_, column), factor);
        if (result) *reinterpret_cast<float4*>(result + d * side + column) = total == 0 ? float4{} : four;
      }
    }
  }

 private:
  static constexpr int head_steps = head_size / side;
  static constexpr int lane_fours = tile_keys / 8;

  /// Loads a matrix in which each element is the number of its row.
  __device__ void find_rows() {
    INGOT_UNROLL for (int i = 0; i < CHUNK; ++i) * shared_.scores.at(row_, half_ * CHUNK + i) =
        static_cast<float>(row_);
    __syncwarp();
    Sums numbers;
    wmma::load_matrix_sync(numbers, shared_.scores.at(0, 0), shared_.scores.stride, wmma::mem_row_major);
    INGOT_UNROLL for (int i = 0; i < Sums::num_elements; ++i) rows_[i] = static_cast<int>(numbers.x[i]);
  }

  __device__ float4 add_weights(float4 scores) {
    const float4 weights = four_of(exp2f(scores.x - maximum_), exp2f(scores.y - maximum_), exp2f(scores.z - maximum_),
                                   exp2f(scores.w - maximum_));
    total_ += (weights.x + weights.y) + (weights.z + weights.w);
    return weights;
  }

  Shared& shared_;
  const int row_ = threadIdx.x % side;
  const int half_ = threadIdx.x / side % 2;
  Left queries_[head_steps];
  Sums mixed_[head_steps];
  int rows_[Sums::num_elements];  ///< Of each element that this lane holds in a Sums.
  float maximum_ = NO_SCORE;
  float total_ = 0.0F;  ///< Over this lane's half of the keys.
};

/// Starts this thread's share of a copy of `count` cached heads. The tile's other rows become zeros.
template <int keys, int head_size>
static __device__ void start_fetch(const AttentionParameters& p, Tile<__nv_bfloat16, keys, head_size>& tile,
                                   const Stored* first, int count) {
  constexpr int chunks = head_size / CHUNK;
  const int column = threadIdx.x % chunks * CHUNK;
  INGOT_UNROLL for (int line = 0; line < keys; line += GROUP_THREADS / chunks) {
    const int key = line + threadIdx.x / chunks;
    if (key < count) {
      __pipeline_memcpy_async(tile.at(key, column), first + cache_place(p, key, 0) + column, sizeof(Packet));
    } else {
      tile.template wide<Packet>(key, column) = zero_packet();
    }
  }
  __pipeline_commit();
}

INGOT_FUNCTION void finish_fetch() {
  __pipeline_wait_prior(0);
  __syncthreads();
}

template <int head_size>
static __device__ __forceinline__ void attend_tiles(const AttentionParameters& p, int64_t group, const float* queries,
                                                    const int32_t* positions, const int32_t* pages, const int32_t* starts, const Stored* cache, float* out) {
  using Warp = WarpQueries<head_size>;
  static_assert(PAGE_TOKENS % Warp::tile_keys == 0);
  __shared__ typename Warp::CacheTile keys;
  __shared__ typename Warp::CacheTile values;
  __shared__ typename Warp::Shared of_warps[SUBGROUPS];
  __shared__ int64_t starts_of_lines[GROUP_THREADS];  // Of each thread's query; there is no register to spare.

  // Late queries see the most keys. They go first, so that the launch ends on small groups.
  const int64_t cache_head = group % p.cache_heads;
  const int warp_index = threadIdx.x / INGOT_SUBGROUP_SIZE;
  const int line = warp_index * side + threadIdx.x % side;
  const int64_t end_row = p.tokens * p.sharing - group / p.cache_heads * TENSOR_QUERIES;
  const int64_t row = end_row - TENSOR_QUERIES + line;
  starts_of_lines[threadIdx.x] = query_of(p, row < 0 ? 0 : row, cache_head) * head_size;
  const int token = row < 0 ? -1 : static_cast<int>(row / p.sharing);
  const int end_token = static_cast<int>(blocks_of(end_row, p.sharing));

  for (int first_token = static_cast<int>((end_row - at_most(end_row, TENSOR_QUERIES)) / p.sharing); first_token < end_token;) {
    const Run run = run_from(p, positions, starts, first_token, end_token);
    const bool is_own = token >= first_token && token < run.end_token;
    const int seen = is_own ? static_cast<int>(keys_seen(p, positions[token])) : 0;
    const int begin = static_cast<int>(first_seen(p, seen));
    const int start_key = static_cast<int>(run.first_key) / Warp::tile_keys * Warp::tile_keys;
    const int end_key = static_cast<int>(run.end_key);
    const auto keys_from = [&](int position) {
      return cache + cache_place(p, slot_of(p, pages, run.start, position), cache_head);
    };
    first_token = static_cast<int>(run.end_token);

    if (start_key < end_key) start_fetch(p, keys, keys_from(start_key), end_key - start_key);
    Warp warp{of_warps[warp_index], queries + starts_of_lines[threadIdx.x]};
    for (int first = start_key; first < end_key; first += Warp::tile_keys) {
      constexpr float log2_of_e = 1.44269504F;
      const int next = first + Warp::tile_keys;
      finish_fetch();
      start_fetch(p, values, keys_from(first) + value_distance(p), end_key - first);
      warp.score(keys);
      warp.weigh(begin - first, seen - begin, p.scale * log2_of_e);
      finish_fetch();
      if (next < end_key) start_fetch(p, keys, keys_from(next), end_key - next);
      warp.mix(values);
    }
    warp.write(is_own ? out + starts_of_lines[threadIdx.x] : nullptr);
    __syncthreads();
  }
}

#define ATTENTION_BUFFERS \
  INGOT_IN(float, queries), INGOT_IN(int32_t, positions), INGOT_IN(int32_t, pages), INGOT_IN(int32_t, starts), INGOT_IN(Stored, cache), INGOT_OUT(float, out)

// Each has as many groups to a multiprocessor as leave it registers enough.
#undef INGOT_CUDA_BOUNDS
#define INGOT_CUDA_BOUNDS __launch_bounds__(GROUP_THREADS, 3)
INGOT_GROUP_KERNEL(attend_tiles_64, AttentionParameters, p, ATTENTION_BUFFERS)
attend_tiles<64>(p, GROUP_NUMBER, queries, positions, pages, starts, cache, out);
INGOT_END

#undef INGOT_CUDA_BOUNDS
#define INGOT_CUDA_BOUNDS __launch_bounds__(GROUP_THREADS, 2)
INGOT_GROUP_KERNEL(attend_tiles_128, AttentionParameters, p, ATTENTION_BUFFERS)
attend_tiles<128>(p, GROUP_NUMBER, queries, positions, pages, starts, cache, out);
INGOT_END

#undef INGOT_CUDA_BOUNDS
#define INGOT_CUDA_BOUNDS __launch_bounds__(GROUP_THREADS, 1)
INGOT_GROUP_KERNEL(attend_tiles_256, AttentionParameters, p, ATTENTION_BUFFERS)
attend_tiles<256>(p, GROUP_NUMBER, queries, positions, pages, starts, cache, out);
INGOT_END
