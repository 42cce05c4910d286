// Weights and caches, which are bf16 or f32 as STORED_BITS says. Every buffer starts at a multiple of 16 bytes, and a
// chunk is what one load of that many brings. It stays a packet, as it is stored, until it is used.
#if STORED_BITS == 16
typedef uint16_t Stored;
typedef uint4 Packet;
#define CHUNK_FOURS 2
INGOT_FUNCTION float widen(Stored value) { return float_from_bits((uint32_t)value << 16); }
INGOT_FUNCTION Stored narrow(float value) { return (Stored)round_to_bf16(bits_from_float(value)); }
#elif STORED_BITS == 8  // Only a cache, which has no packets.
typedef uint8_t Stored;
#define CHUNK_FOURS 1
#else
typedef float Stored;
typedef float4 Packet;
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

INGOT_FUNCTION float4 scaled(float4 four, float factor) {
  return four_of(four.x * factor, four.y * factor, four.z * factor, four.w * factor);
}

INGOT_FUNCTION float4 multiplied(float4 a, float4 b) { return four_of(a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w); }

#if STORED_BITS == 16
INGOT_FUNCTION Packet load_packet(INGOT_DEVICE_PTR(const Stored) aligned) {
  return load_uint4((INGOT_DEVICE_PTR(const uint32_t))aligned);
}

INGOT_FUNCTION float4 widen_pairs(uint32_t first, uint32_t second) {
  return four_of(float_from_bits(first << 16), float_from_bits(first & 0xFFFF0000U), float_from_bits(second << 16),
                 float_from_bits(second & 0xFFFF0000U));
}

INGOT_FUNCTION Chunk unpack(Packet packet) {
  Chunk chunk;
  chunk.fours[0] = widen_pairs(packet.x, packet.y);
  chunk.fours[1] = widen_pairs(packet.z, packet.w);
  return chunk;
}

INGOT_FUNCTION uint32_t narrow_pair(float first, float second) {
  return (uint32_t)narrow(first) | (uint32_t)narrow(second) << 16;
}

INGOT_FUNCTION Packet pack(Chunk chunk) {
  Packet packet;
  packet.x = narrow_pair(chunk.fours[0].x, chunk.fours[0].y);
  packet.y = narrow_pair(chunk.fours[0].z, chunk.fours[0].w);
  packet.z = narrow_pair(chunk.fours[1].x, chunk.fours[1].y);
  packet.w = narrow_pair(chunk.fours[1].z, chunk.fours[1].w);
  return packet;
}
#elif STORED_BITS == 32
INGOT_FUNCTION Packet load_packet(INGOT_DEVICE_PTR(const Stored) aligned) { return load_float4(aligned); }

INGOT_FUNCTION Chunk unpack(Packet packet) {
  Chunk chunk;
  chunk.fours[0] = packet;
  return chunk;
}

INGOT_FUNCTION Packet pack(Chunk chunk) { return chunk.fours[0]; }
#endif

#if STORED_BITS != 8
INGOT_FUNCTION Packet zero_packet(void) {
  Packet packet;
  packet.x = 0;
  packet.y = 0;
  packet.z = 0;
  packet.w = 0;
  return packet;
}

INGOT_FUNCTION void store_packet(INGOT_DEVICE_PTR(Stored) aligned, Packet packet) {
  *(INGOT_DEVICE_PTR(Packet))aligned = packet;
}

INGOT_FUNCTION Chunk load_chunk(INGOT_DEVICE_PTR(const Stored) aligned) { return unpack(load_packet(aligned)); }
#endif

/// Elements from `first`, a multiple of 4, of a row of a matrix of any width. Those past the row's end are zeros.
INGOT_FUNCTION float4 load_four(INGOT_DEVICE_PTR(const float) row, int64_t first, int64_t width) {
  if (width % 4 == 0 && first < width) return load_float4(row + first);
  return four_of(first < width ? row[first] : 0.0F, first + 1 < width ? row[first + 1] : 0.0F,
                 first + 2 < width ? row[first + 2] : 0.0F, first + 3 < width ? row[first + 3] : 0.0F);
}
