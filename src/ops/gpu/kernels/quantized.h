// Reads the matrices of tensor/formats/layout.hpp. It follows stored.h, with STORED_BITS at 16. A line has one word
// from each row of a panel, and a Column is one word. An octet is 8 neighbouring columns of a row.
#define OCTETS (GROUP_WEIGHTS / OCTET)
#define LOW_BITS 0x01010101U

/// The words as they are stored or, once decoded, a byte for each level plus the layout's zero.
typedef struct {
  uint32_t first;
  uint32_t second;
} Octet;

INGOT_FUNCTION INGOT_DEVICE_PTR(const uint32_t) words_of(INGOT_DEVICE_PTR(const Stored) matrix) {
  return (INGOT_DEVICE_PTR(const uint32_t))matrix;
}

INGOT_FUNCTION float low_bf16(uint32_t word) { return float_from_bits(word << 16); }
INGOT_FUNCTION float high_bf16(uint32_t word) { return float_from_bits(word & 0xFFFF0000U); }

INGOT_FUNCTION int32_t group_words(QuantizedLayout layout) { return 2 * layout.bits * PANEL_ROWS; }
INGOT_FUNCTION bool is_q4(QuantizedLayout layout) { return layout.family == FAMILY_ROTATED && layout.bits == 4; }

/// Where an octet's words lie among those of its group, for row 0: both of a plane of 8 bits, or one in each of the
/// first two planes.
INGOT_FUNCTION int32_t first_word(QuantizedLayout layout, int32_t octet) {
  return octet * layout.first_width / 4 * PANEL_ROWS;
}
INGOT_FUNCTION bool has_second_word(QuantizedLayout layout) { return layout.bits == 8 || layout.second_width > 0; }
INGOT_FUNCTION int32_t second_word(QuantizedLayout layout, int32_t octet) {
  return (layout.bits == 8 ? 2 * octet + 1 : 2 * layout.first_width + octet * layout.second_width / 4) * PANEL_ROWS;
}

#define Q4_ZEROS 0x80808080U

#ifdef __CUDA_ARCH__
/// Looks up the four lowest nibbles, with the table in registers.
INGOT_FUNCTION uint32_t q4_bytes(uint32_t nibbles) {
  const uint32_t low = (uint32_t)Q4_SIZES;
  const uint32_t high = (uint32_t)(Q4_SIZES >> 32);
  const uint32_t positive = __byte_perm(Q4_ZEROS + low, Q4_ZEROS + high, nibbles & 0x7777U);
  const uint32_t negative = __byte_perm(Q4_ZEROS - low, Q4_ZEROS - high, nibbles & 0x7777U);
  return __byte_perm(positive, negative, 0x3210U | ((nibbles >> 1) & 0x4444U));
}

INGOT_FUNCTION Octet decode_q4(Octet stored) {
  const uint32_t early = q4_bytes(stored.first);  // Columns 0, 4, 1 and 5.
  const uint32_t late = q4_bytes(stored.first >> 16);
  return {__byte_perm(early, late, 0x6420U), __byte_perm(early, late, 0x7531U)};
}

INGOT_FUNCTION uint32_t with_byte(uint32_t upper, uint32_t word, int32_t place) {
  return __byte_perm(word, upper, 0x7650U + place);
}
#else
/// Each byte from `set` or from `clear`, by a bit of the same byte of `codes`.
INGOT_FUNCTION uint32_t choose_bytes(uint32_t codes, int32_t bit, uint32_t clear, uint32_t set) {
  return clear ^ ((clear ^ set) & (((codes >> bit) & LOW_BITS) * 0xFFU));
}

INGOT_FUNCTION uint32_t q4_size(int32_t code) { return (uint32_t)((Q4_SIZES >> (8 * code)) & 0xFFU) * LOW_BITS; }

INGOT_FUNCTION uint32_t one_of_four_sizes(uint32_t codes, int32_t first) {
  return choose_bytes(codes, 1, choose_bytes(codes, 0, q4_size(first), q4_size(first + 1)),
                      choose_bytes(codes, 0, q4_size(first + 2), q4_size(first + 3)));
}

/// Looks up the low nibble of each byte. The table is constants, since an indexed array would lie in memory.
INGOT_FUNCTION uint32_t q4_bytes(uint32_t codes) {
  const uint32_t sizes = choose_bytes(codes, 2, one_of_four_sizes(codes, 0), one_of_four_sizes(codes, 4));
  return choose_bytes(codes, 3, Q4_ZEROS + sizes, Q4_ZEROS - sizes);
}

INGOT_FUNCTION Octet decode_q4(Octet stored) {
  const Octet bytes = {q4_bytes(stored.first), q4_bytes(stored.first >> 4)};
  return bytes;
}

INGOT_FUNCTION uint32_t with_byte(uint32_t upper, uint32_t word, int32_t place) {
  return upper | ((word >> (8 * place)) & 0xFFU);
}
#endif

/// Adds what a word of a plane of under 8 bits has of an octet's codes.
INGOT_FUNCTION Octet with_plane(Octet codes, uint32_t word, int32_t width, int32_t first_bit, int32_t octet) {
  const uint32_t mask = ((1U << width) - 1U) * LOW_BITS;
  const uint32_t own = word >> (2 * width * octet % 8);
  const Octet more = {codes.first | (own & mask) << first_bit, codes.second | (own >> width & mask) << first_bit};
  return more;
}

INGOT_FUNCTION Octet join_planes(Octet stored, QuantizedLayout layout, int32_t octet) {
  const Octet none = {0U, 0U};
  return with_plane(with_plane(none, stored.first, layout.first_width, 0, octet), stored.second, layout.second_width,
                    layout.first_width, octet);
}

INGOT_FUNCTION uint32_t table_bytes(uint32_t codes, QuantizedLayout layout) {
  uint32_t bytes = 0U;
  INGOT_UNROLL for (int32_t shift = 0; shift < 32; shift += 8) {
    const uint64_t eight = (codes >> shift & 8U) != 0U ? layout.high_table : layout.low_table;
    bytes |= ((uint32_t)(eight >> 8 * (codes >> shift & 7U)) & 0xFFU) << shift;
  }
  return bytes;
}

INGOT_FUNCTION Octet looked_up(Octet codes, QuantizedLayout layout) {
  if (layout.levels != LEVELS_TABLE) return codes;
  const Octet bytes = {table_bytes(codes.first, layout), table_bytes(codes.second, layout)};
  return bytes;
}

/// `words` are the row's first of its group.
INGOT_FUNCTION Octet load_octet(INGOT_DEVICE_PTR(const uint32_t) words, QuantizedLayout layout, int32_t octet) {
  const Octet stored = {words[first_word(layout, octet)], has_second_word(layout) ? words[second_word(layout, octet)] : 0U};
  if (is_q4(layout)) return decode_q4(stored);
  if (layout.bits == 8) return stored;
  const Octet codes = join_planes(stored, layout, octet);
  return layout.bits == 7 ? with_plane(codes, words[(12 + octet / 4) * PANEL_ROWS], 1, 6, octet) : looked_up(codes, layout);
}

/// The lowest byte of 2^23 counts ones. That spares a conversion, which GPUs do at a fraction of their usual rate.
INGOT_FUNCTION float level_of(Octet bytes, int32_t column, int32_t zero) {
  const uint32_t two_to_23 = 0x4B000000U;
  return float_from_bits(with_byte(two_to_23, column < 4 ? bytes.first : bytes.second, column % 4)) -
         float_from_bits(two_to_23 + (uint32_t)zero);
}

/// Multiplies 8 values, `stride` apart, by their Hadamard matrix. H is this within octets, and then across them.
INGOT_FUNCTION void transform_eight(INGOT_PRIVATE_PTR(float) values, int32_t stride) {
  INGOT_UNROLL for (int32_t stage = 0; stage < 3; ++stage) {
    INGOT_UNROLL for (int32_t i = 0; i < OCTET; ++i) {
      const int32_t partner = i ^ (1 << stage);
      if (partner < i) continue;
      const float difference = values[i * stride] - values[partner * stride];
      values[i * stride] += values[partner * stride];
      values[partner * stride] = difference;
    }
  }
}

INGOT_FUNCTION float4 four_at(INGOT_PRIVATE_PTR(const float) values) {
  return four_of(values[0], values[1], values[2], values[3]);
}

#define GROUP_FOURS (GROUP_WEIGHTS / 4)

/// Element `index` of numbers of 8 or 16 bits.
INGOT_FUNCTION uint32_t small_entry(INGOT_DEVICE_PTR(const uint32_t) words, int32_t bits, int64_t index) {
  return words[index * bits >> 5] >> (int32_t)(index * bits & 31) & ((1U << bits) - 1U);
}

/// For a finite one. Its subnormals are normal floats, and none is made on the way, since a GPU may flush those.
INGOT_FUNCTION float from_f16(uint32_t bits) {
  const uint32_t size = bits & 0x7FFFU;
  const float value = size < 0x400U ? (float)size * 0x1p-24F : float_from_bits((size << 13) + (112U << 23));
  return (bits & 0x8000U) != 0U ? -value : value;
}

INGOT_FUNCTION float small_float(uint32_t code, int32_t levels) {
  if (levels == LEVELS_E4M3) return 256.0F * from_f16((code & 0x80U) << 8 | (code & 0x7FU) << 7);
  return from_f16(levels == LEVELS_E5M2 ? code << 8 : code);
}

typedef struct {
  float scale;
  float offset;
} BlockScale;

INGOT_FUNCTION BlockScale span_scale(INGOT_DEVICE_PTR(const uint32_t) panel, QuantizedLayout layout, int64_t index) {
  BlockScale own = {1.0F, 0.0F};
  if (layout.span_entry == SPAN_E8M0) {
    own.scale = 0.5F * float_from_bits(small_entry(panel, 8, index) << 23);
  } else if (layout.span_entry == SPAN_F16) {
    own.scale = from_f16(small_entry(panel, 16, index));
  } else if (layout.span_entry == SPAN_F16_AND_OFFSET) {
    own.scale = from_f16(panel[index]);
    own.offset = from_f16(panel[index] >> 16);
  } else if (layout.span_entry == SPAN_F32) {
    own.scale = float_from_bits(panel[index]);
  } else if (layout.span_entry == SPAN_F32_AND_ZERO) {
    own.scale = float_from_bits(panel[index] & 0xFFFFFF00U);
    own.offset = own.scale * (float)(layout.zero - (int32_t)(panel[index] & 0xFFU));
  }
  return own;
}

/// Of a column of a row of a panel that is not rotated.
INGOT_FUNCTION BlockScale block_scale(INGOT_DEVICE_PTR(const uint32_t) panel, QuantizedLayout layout, int32_t row,
                                      int64_t column) {
  BlockScale own = span_scale(panel, layout, (column >> layout.span_shift) * PANEL_ROWS + row);
  if (layout.block_entry == BLOCK_NONE) return own;
  const int32_t bits = layout.block_entry == BLOCK_TWO_BYTES ? 16 : 8;
  const uint32_t entry = small_entry(panel + layout.first_block_entry, bits, (column >> layout.block_shift) * PANEL_ROWS + row);
  own.scale *= layout.block_entry == BLOCK_BYTE ? (float)(entry ^ 0x80U) - 128.0F : (float)(entry & ((1U << bits / 2) - 1U));
  own.offset *= (float)(entry >> bits / 2);
  return own;
}

#define LEAST_BLOCK 16

/// Those past the end of the row are finite.
INGOT_FUNCTION void restore_group(INGOT_PRIVATE_PTR(float) weights, INGOT_DEVICE_PTR(const Stored) matrix,
                                  QuantizedLayout layout, int64_t row, int64_t group) {
  const int64_t panel = layout.first_panel + row / PANEL_ROWS * layout.panel_words;
  const int32_t own_row = (int32_t)(row % PANEL_ROWS);
  INGOT_DEVICE_PTR(const uint32_t) lines = words_of(matrix) + panel + layout.first_line + group * group_words(layout);
  if (layout.family == FAMILY_FLOATS) {
    INGOT_UNROLL for (int32_t i = 0; i < GROUP_WEIGHTS; ++i) {
      weights[i] = small_float(small_entry(lines, layout.bits, i * PANEL_ROWS + own_row), layout.levels);
    }
  } else {
    INGOT_UNROLL for (int32_t octet = 0; octet < OCTETS; ++octet) {
      const Octet bytes = load_octet(lines + own_row, layout, octet);
      INGOT_UNROLL for (int32_t i = 0; i < OCTET; ++i) weights[octet * OCTET + i] = level_of(bytes, i, layout.zero);
    }
  }
  if (layout.family != FAMILY_ROTATED) {
    INGOT_UNROLL for (int32_t first = 0; first < GROUP_WEIGHTS; first += LEAST_BLOCK) {
      const BlockScale own = block_scale(words_of(matrix) + panel, layout, own_row, group * GROUP_WEIGHTS + first);
      INGOT_UNROLL for (int32_t i = 0; i < LEAST_BLOCK; ++i) {
        weights[first + i] = fma(own.scale, weights[first + i], own.offset);
      }
    }
    return;
  }
  INGOT_UNROLL for (int32_t octet = 0; octet < OCTETS; ++octet) transform_eight(weights + octet * OCTET, 1);
  INGOT_UNROLL for (int32_t i = 0; i < OCTET; ++i) transform_eight(weights + i, OCTET);
  const float scale = widen(matrix[2 * panel + group * PANEL_ROWS + row % PANEL_ROWS]);
  INGOT_UNROLL for (int32_t f = 0; f < GROUP_FOURS; ++f) {
    const uint4 four = load_uint4(words_of(matrix) + group * GROUP_WEIGHTS + 4 * f);
    const uint32_t columns[4] = {four.x, four.y, four.z, four.w};
    INGOT_UNROLL for (int32_t i = 0; i < 4; ++i) {
      weights[4 * f + i] = fma(scale * weights[4 * f + i], low_bf16(columns[i]), high_bf16(columns[i]));
    }
  }
}
