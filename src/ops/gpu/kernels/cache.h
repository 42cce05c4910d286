// The cache is [capacity, keys and values, cache heads, padded size], in which a head is whole chunks that end in
// zeros. Queries and results are [tokens, cache heads, sharing, head size], new keys and values [tokens, cache heads,
// head size], and positions [tokens]. `pages` and `starts` are those of PageTables.
//
// In 8 bits an element is its level plus 128, and each head is followed by its f32 scale.
//
// Where the keys are split, or there are sinks, the parts are [queries, splits, PART_HEADER + head size]: the greatest
// score, the sum of the weights, and the weighted values.
#include "common.h"
#include "stored.h"

#define NO_SCORE (-3.402823466e38F)

/// The page that a sequence's table gives for a position, or -1 if the table or the cache has no such page.
INGOT_FUNCTION int32_t page_of(AttentionParameters p, INGOT_DEVICE_PTR(const int32_t) pages, int32_t start,
                               int32_t position) {
  const int64_t entry = (int64_t)start + position / PAGE_TOKENS;
  const int32_t page = entry >= 0 && entry < p.table_size ? pages[entry] : -1;
  return page >= 0 && page < p.capacity / PAGE_TOKENS ? page : -1;
}

/// The row of the cache that holds a position. Those of a tile of keys are neighbours.
INGOT_FUNCTION int64_t slot_of(AttentionParameters p, INGOT_DEVICE_PTR(const int32_t) pages, int32_t start,
                               int32_t position) {
  if (p.table_size == 0) return position < p.capacity ? position : position % (int32_t)p.capacity;
  return (int64_t)max(page_of(p, pages, start, position), 0) * PAGE_TOKENS + position % PAGE_TOKENS;
}

/// Whether a token that is no padding has no place to be stored in.
INGOT_FUNCTION bool is_refused(AttentionParameters p, INGOT_DEVICE_PTR(const int32_t) pages, int32_t start,
                               int32_t position) {
  return position >= p.limit || (position >= 0 && p.table_size > 0 && page_of(p, pages, start, position) < 0);
}

/// Of a token's page table.
INGOT_FUNCTION int32_t start_of(AttentionParameters p, INGOT_DEVICE_PTR(const int32_t) starts, int64_t token) {
  return p.table_size > 0 ? starts[token] : 0;
}

#define HEAD_STRIDE(p) ((p).padded_size + (STORED_BITS == 8 ? SCALE_BYTES : 0))

/// Of a key.
INGOT_FUNCTION int64_t cache_place(AttentionParameters p, int64_t slot, int64_t cache_head) {
  return (slot * 2 * p.cache_heads + cache_head) * HEAD_STRIDE(p);
}

/// From a key to its value.
INGOT_FUNCTION int64_t value_distance(AttentionParameters p) { return p.cache_heads * HEAD_STRIDE(p); }

/// The queries that share a cache head are its rows, token by token.
INGOT_FUNCTION int64_t query_of(AttentionParameters p, int64_t row, int64_t cache_head) {
  return (row / p.sharing * p.cache_heads + cache_head) * p.sharing + row % p.sharing;
}

/// A query sees the keys before this position, from `first_seen` on.
INGOT_FUNCTION int64_t keys_seen(AttentionParameters p, int32_t position) {
  return position < 0 || position >= p.limit ? 0 : (int64_t)position + 1;
}

INGOT_FUNCTION int64_t first_seen(AttentionParameters p, int64_t seen) { return seen > p.window ? seen - p.window : 0; }

/// Neighbouring tokens of one sequence, and the keys that they see between them.
typedef struct {
  int64_t end_token;
  int64_t first_key;
  int64_t end_key;
  int32_t start;
} Run;

/// The one from `token` on, up to `end_token` at most.
INGOT_FUNCTION Run run_from(AttentionParameters p, INGOT_DEVICE_PTR(const int32_t) positions,
                            INGOT_DEVICE_PTR(const int32_t) starts, int64_t token, int64_t end_token) {
  Run run = {token, p.limit, 0, start_of(p, starts, token)};
  for (; run.end_token < end_token && start_of(p, starts, run.end_token) == run.start; ++run.end_token) {
    const int64_t seen = keys_seen(p, positions[run.end_token]);
    run.end_key = max(run.end_key, seen);
    if (seen > 0) run.first_key = min(run.first_key, first_seen(p, seen));
  }
  return run;
}

/// Where a query's weighted values go: into its result or into a part.
INGOT_FUNCTION INGOT_DEVICE_PTR(float)
    result_of(AttentionParameters p, INGOT_DEVICE_PTR(float) out, int64_t query, int64_t split) {
  const int32_t header = p.has_parts ? PART_HEADER : 0;
  return out + (query * p.splits + split) * (header + p.head_size) + header;
}

INGOT_FUNCTION void write_header(AttentionParameters p, INGOT_DEVICE_PTR(float) result, float maximum, float total) {
  if (!p.has_parts) return;
  result[-PART_HEADER] = maximum;
  result[1 - PART_HEADER] = total;
}

/// What the weighted values are multiplied by.
INGOT_FUNCTION float result_factor(AttentionParameters p, float total) {
  return p.has_parts || total == 0 ? 1.0F : 1.0F / total;
}
