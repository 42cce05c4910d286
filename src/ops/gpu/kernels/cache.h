// The cache is [capacity, keys and values, cache heads, padded size], in which a head is whole chunks that end in
// zeros. Queries and results are [tokens, cache heads, sharing, head size], new keys and values [tokens, cache heads,
// head size], and positions [tokens].
//
// Where the keys are split, the parts are [queries, splits, PART_HEADER + head size]: the greatest score, the sum of
// the weights, and the weighted values.
#include "common.h"
#include "stored.h"

#define NO_SCORE (-3.402823466e38F)

/// The row of the cache that holds a position. Those of a tile of keys are neighbours.
INGOT_FUNCTION int32_t slot_of(AttentionParameters p, int32_t position) {
  return position < p.capacity ? position : position % (int32_t)p.capacity;
}

/// Of a key.
INGOT_FUNCTION int64_t cache_place(AttentionParameters p, int64_t slot, int64_t cache_head) {
  return (slot * 2 * p.cache_heads + cache_head) * p.padded_size;
}

/// From a key to its value.
INGOT_FUNCTION int64_t value_distance(AttentionParameters p) { return p.cache_heads * p.padded_size; }

/// The queries that share a cache head are its rows, token by token.
INGOT_FUNCTION int64_t query_of(AttentionParameters p, int64_t row, int64_t cache_head) {
  return (row / p.sharing * p.cache_heads + cache_head) * p.sharing + row % p.sharing;
}

/// A query sees the keys before this position, from `first_seen` on.
INGOT_FUNCTION int64_t keys_seen(AttentionParameters p, int32_t position) {
  return position < 0 || position >= p.limit ? 0 : (int64_t)position + 1;
}

INGOT_FUNCTION int64_t first_seen(AttentionParameters p, int64_t seen) { return seen > p.window ? seen - p.window : 0; }

/// Where a query's weighted values go: into its result or, with several splits, into a part.
INGOT_FUNCTION INGOT_DEVICE_PTR(float)
    result_of(AttentionParameters p, INGOT_DEVICE_PTR(float) out, int64_t query, int64_t split) {
  const int32_t header = p.splits > 1 ? PART_HEADER : 0;
  return out + (query * p.splits + split) * (header + p.head_size) + header;
}

INGOT_FUNCTION void write_header(AttentionParameters p, INGOT_DEVICE_PTR(float) result, float maximum, float total) {
  if (p.splits == 1) return;
  result[-PART_HEADER] = maximum;
  result[1 - PART_HEADER] = total;
}

/// What the weighted values are multiplied by.
INGOT_FUNCTION float result_factor(AttentionParameters p, float total) {
  return p.splits > 1 || total == 0 ? 1.0F : 1.0F / total;
}
