// Attention of one token of each sequence, with its RoPE and its store into the cache, for heads of at most HEAD_CHUNKS
// whole chunks.
//
// A group takes one token, every so-many-th tile of one cache head's keys, and a query head for each subgroup, in which
// a lane scores one key. A tile's keys and then its values take turns in shared memory, while the next tile's wait in
// registers. The token's own key and value go straight into the tile, so no group reads what another writes.
#include "cache.h"

#define HEAD_ELEMENTS (HEAD_CHUNKS * CHUNK)
#define HEAD_FOURS (HEAD_ELEMENTS / 4)
#define LANE_ELEMENTS (HEAD_ELEMENTS / INGOT_SUBGROUP_SIZE)
#define KEY_STRIDE (HEAD_CHUNKS + 1)  // Odd, so that neighbouring keys start in different banks.
#define KEY_LINES (GROUP_THREADS / HEAD_CHUNKS)
#define THREAD_KEYS (KEY_TILE / KEY_LINES)

// The new heads in shared memory: a query for each subgroup, and then these.
#define NEW_KEY SUBGROUPS
#define NEW_VALUE (SUBGROUPS + 1)

/// Elements of a head from `first` on, rounded as the kernel `rope` rounds them.
INGOT_FUNCTION float4 load_rotated(INGOT_DEVICE_PTR(const float) head, INGOT_DEVICE_PTR(const float) rotations,
                                   bool rotates, int32_t first, int32_t pairs) {
  const float4 own = load_float4(head + first);
  if (!rotates) return own;
  const bool is_low = first < pairs;
  const int32_t pair = is_low ? first : first - pairs;
  const float4 other = scaled(load_float4(head + (is_low ? pair + pairs : pair)), is_low ? -1.0F : 1.0F);
  const float4 sine = load_float4(rotations + pairs + pair);
  const float4 kept = multiplied(own, load_float4(rotations + pair));
  return four_of(fma(other.x, sine.x, kept.x), fma(other.y, sine.y, kept.y), fma(other.z, sine.z, kept.z),
                 fma(other.w, sine.w, kept.w));
}

/// A thread's share of a tile: one chunk of keys, or of values, that are KEY_LINES apart.
typedef struct {
  Packet packets[THREAD_KEYS];
} TileShare;

/// `column` is that chunk in the cache's first row. Positions outside [begin, end) give zeros.
INGOT_FUNCTION TileShare load_share(AttentionParameters p, INGOT_DEVICE_PTR(const Stored) column,
                                    INGOT_DEVICE_PTR(const int32_t) pages, int32_t start, int32_t first, int32_t begin,
                                    int32_t end) {
  TileShare share;
  const int64_t slot = slot_of(p, pages, start, first);
  INGOT_UNROLL for (int32_t k = 0; k < THREAD_KEYS; ++k) {
    const int32_t position = first + k * KEY_LINES;
    const bool is_seen = position >= begin && position < end;
    share.packets[k] = is_seen ? load_packet(column + cache_place(p, slot + k * KEY_LINES, 0)) : zero_packet();
  }
  return share;
}

/// `column` is the thread's chunk of its first line.
INGOT_FUNCTION void stage_share(INGOT_SHARED_PTR(Packet) column, TileShare share) {
  INGOT_UNROLL for (int32_t k = 0; k < THREAD_KEYS; ++k) column[k * KEY_LINES * KEY_STRIDE] = share.packets[k];
}

INGOT_FUNCTION Packet pack_shared(INGOT_SHARED_PTR(const float4) fours) {
  Chunk chunk;
  INGOT_UNROLL for (int32_t f = 0; f < CHUNK_FOURS; ++f) chunk.fours[f] = fours[f];
  return pack(chunk);
}

INGOT_FUNCTION float score_of(INGOT_SHARED_PTR(const float4) query, INGOT_SHARED_PTR(const Packet) key,
                              int32_t chunks) {
  float score = 0.0F;
  for (int32_t c = 0; c < chunks; ++c) {
    const Chunk chunk = unpack(key[c]);
    INGOT_UNROLL for (int32_t f = 0; f < CHUNK_FOURS; ++f) {
      score = add_dot(score, query[c * CHUNK_FOURS + f], chunk.fours[f]);
    }
  }
  return score;
}

// Rotations are [tokens, 2, head size / 2]. out may hold the parts of the splits.
INGOT_GROUP_KERNEL(attend_token, AttentionParameters, p, INGOT_IN(float, queries), INGOT_IN(float, query_rotations),
                   INGOT_IN(float, keys), INGOT_IN(float, key_rotations), INGOT_IN(float, values),
                   INGOT_IN(int32_t, positions), INGOT_IN(int32_t, pages), INGOT_IN(int32_t, starts),
                   INGOT_OUT(Stored, cache), INGOT_OUT(float, out), INGOT_OUT(uint32_t, fault))
  INGOT_SHARED(float4, new_heads, (NEW_VALUE + 1) * HEAD_FOURS);
  INGOT_SHARED(Packet, tile, KEY_TILE * KEY_STRIDE);
  INGOT_SHARED(float, weights, GROUP_THREADS);
  const int32_t token = (int32_t)GROUP_NUMBER % (int32_t)p.tokens;
  const int32_t position = positions[token];
  const int32_t start = start_of(p, starts, token);
  const int32_t member = (int32_t)local_id(0);
  const int32_t lane = member % INGOT_SUBGROUP_SIZE;
  const int32_t subgroup = member / INGOT_SUBGROUP_SIZE;
  const int32_t head_size = (int32_t)p.head_size;
  const int32_t chunks = head_size / CHUNK;
  const int32_t sharing = (int32_t)p.sharing;
  const int32_t splits = (int32_t)p.splits;
  const int32_t group = (int32_t)GROUP_NUMBER / (int32_t)p.tokens;
  const int32_t cache_head = group % (int32_t)p.cache_heads;
  const int32_t new_head = token * (int32_t)p.cache_heads + cache_head;
  const int32_t split = group / (int32_t)p.cache_heads % splits;
  const int32_t first_sharer = group / (int32_t)p.cache_heads / splits * SUBGROUPS;
  const bool has_query = first_sharer + subgroup < sharing;

  for (int32_t i = member; i < (NEW_VALUE + 1) * (head_size / 4); i += GROUP_THREADS) {
    const int32_t slot = i / (head_size / 4);
    const int32_t f = i % (head_size / 4);
    const bool is_query = slot < NEW_KEY;
    const int32_t head = is_query ? new_head * sharing + min(first_sharer + slot, sharing - 1) : new_head;
    const bool rotates = is_query ? p.rotates_queries != 0 : slot == NEW_KEY && p.rotates_keys != 0;
    const float4 four = load_rotated((is_query ? queries : slot == NEW_KEY ? keys : values) + head * head_size,
                                     (is_query ? query_rotations : key_rotations) + (rotates ? token * head_size : 0),
                                     rotates, 4 * f, head_size / 2);
    new_heads[slot * HEAD_FOURS + f] = scaled(four, is_query ? p.scale : 1.0F);
  }
  const bool has_no_place = is_refused(p, pages, start, position);
  if (group == 0 && member == 0 && has_no_place) report_index(fault, p.check, position);

  const int32_t seen = has_no_place ? 0 : (int32_t)keys_seen(p, position);
  const int32_t begin = (int32_t)first_seen(p, seen);
  const int32_t start_key = (begin / KEY_TILE + split) * KEY_TILE;
  const int32_t chunk = member % HEAD_CHUNKS;
  const int32_t line = member / HEAD_CHUNKS;
  const int32_t cached = chunk < chunks ? seen - 1 : 0;
  INGOT_DEVICE_PTR(Stored) column = cache + cache_place(p, 0, cache_head) + chunk * CHUNK;
  TileShare next_keys = load_share(p, column, pages, start, start_key + line, begin, cached);
  TileShare next_values = load_share(p, column + value_distance(p), pages, start, start_key + line, begin, cached);
  group_barrier();

  float maximum = NO_SCORE;
  float total = 0.0F;
  float mixed[LANE_ELEMENTS] = {0.0F};
  for (int32_t first_key = start_key; first_key < seen; first_key += splits * KEY_TILE) {
    const int32_t own = position - first_key;
    const int32_t next_key = first_key + splits * KEY_TILE + line;
    const bool has_own = own < KEY_TILE && own % KEY_LINES == line && chunk < chunks;
    stage_share(tile + line * KEY_STRIDE + chunk, next_keys);
    if (has_own) {
      const Packet key = pack_shared(new_heads + NEW_KEY * HEAD_FOURS + chunk * CHUNK_FOURS);
      tile[own * KEY_STRIDE + chunk] = key;
      if (first_sharer == 0) {
        const int64_t place = cache_place(p, slot_of(p, pages, start, position), 0);
        store_packet(column + place, key);
        store_packet(column + place + value_distance(p),
                     pack_shared(new_heads + NEW_VALUE * HEAD_FOURS + chunk * CHUNK_FOURS));
      }
    }
    next_keys = load_share(p, column, pages, start, next_key, begin, cached);
    group_barrier();

    const int32_t count = has_query ? min(seen - first_key, KEY_TILE) : 0;
    const int32_t hidden = max(begin - first_key, 0);
    const bool has_key = lane >= hidden && lane < count;
    const float score =
        has_key ? score_of(new_heads + subgroup * HEAD_FOURS, tile + lane * KEY_STRIDE, chunks) : NO_SCORE;
    const float earlier = maximum;
    maximum = fmax(maximum, subgroup_max(score));
    weights[member] = exp(score - maximum);
    group_barrier();

    stage_share(tile + line * KEY_STRIDE + chunk, next_values);
    if (has_own) tile[own * KEY_STRIDE + chunk] = pack_shared(new_heads + NEW_VALUE * HEAD_FOURS + chunk * CHUNK_FOURS);
    next_values = load_share(p, column + value_distance(p), pages, start, next_key, begin, cached);
    group_barrier();

    const float shrink = exp(earlier - maximum);
    total *= shrink;
    INGOT_UNROLL for (int32_t e = 0; e < LANE_ELEMENTS; ++e) mixed[e] *= shrink;
    for (int32_t key = hidden; key < count; ++key) {
      INGOT_SHARED_PTR(const Stored) value = (INGOT_SHARED_PTR(const Stored))(tile + key * KEY_STRIDE);
      const float weight = weights[subgroup * KEY_TILE + key];
      total += weight;
      INGOT_UNROLL for (int32_t e = 0; e < LANE_ELEMENTS; ++e) {
        mixed[e] = fma(weight, widen(value[lane + e * INGOT_SUBGROUP_SIZE]), mixed[e]);
      }
    }
    group_barrier();
  }

  if (has_query) {
    INGOT_DEVICE_PTR(float) result = result_of(p, out, new_head * sharing + first_sharer + subgroup, split);
    if (lane == 0) write_header(p, result, maximum, total);
    INGOT_UNROLL for (int32_t e = 0; e < LANE_ELEMENTS; ++e) {
      const int32_t i = lane + e * INGOT_SUBGROUP_SIZE;
      if (i < head_size) result[i] = mixed[e] * result_factor(p, total);
    }
  }
INGOT_END
