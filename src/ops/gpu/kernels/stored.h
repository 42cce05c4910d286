// Weights and caches, which are bf16 or f32 as STORED_BF16 says. Every buffer starts at a multiple of 16 bytes, and a
// chunk is what one load of that many brings.
#if STORED_BF16
typedef uint16_t Stored;
#define CHUNK_FOURS 2
INGOT_FUNCTION float widen(Stored value) { return float_from_bits((uint32_t)value << 16); }
INGOT_FUNCTION Stored narrow(float value) { return (Stored)round_to_bf16(bits_from_float(value)); }
#else
typedef float Stored;
#define CHUNK_FOURS 1
INGOT_FUNCTION float widen(Stored value) { return value; }
INGOT_FUNCTION Stored narrow(float value) { return value; }
#endif

#define CHUNK (4 * CHUNK_FOURS)

typedef struct {
  float4 fours[CHUNK_FOURS];
} Chunk;

INGOT_FUNCTION float4 four_of(float x, float y, float z, float w) {
  float4 four;
  four.x = x;
  four.y = y;
  four.z = z;
  four.w = w;
  return four;
}

INGOT_FUNCTION float add_dot(float sum, float4 a, float4 b) {
  return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
}

INGOT_FUNCTION float4 widen_pairs(uint32_t first, uint32_t second) {
  return four_of(float_from_bits(first << 16), float_from_bits(first & 0xFFFF0000U), float_from_bits(second << 16),
                 float_from_bits(second & 0xFFFF0000U));
}

INGOT_FUNCTION Chunk load_chunk(INGOT_DEVICE_PTR(const Stored) aligned) {
  Chunk chunk;
#if STORED_BF16
  const uint4 pairs = load_uint4((INGOT_DEVICE_PTR(const uint32_t))aligned);
  chunk.fours[0] = widen_pairs(pairs.x, pairs.y);
  chunk.fours[1] = widen_pairs(pairs.z, pairs.w);
#else
  chunk.fours[0] = load_float4(aligned);
#endif
  return chunk;
}

/// Elements from `first`, a multiple of 4, of a row of a matrix of any width. Those past the row's end are zeros.
INGOT_FUNCTION float4 load_four(INGOT_DEVICE_PTR(const float) row, int64_t first, int64_t width) {
  if (width % 4 == 0 && first < width) return load_float4(row + first);
  return four_of(first < width ? row[first] : 0.0F, first + 1 < width ? row[first + 1] : 0.0F,
                 first + 2 < width ? row[first + 2] : 0.0F, first + 3 < width ? row[first + 3] : 0.0F);
}
