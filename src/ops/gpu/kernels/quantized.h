// Reads the matrices of tensor/quantized.hpp. It follows stored.h, with STORED_BF16 set. A line has one word from each
// row of a panel, and a Column is one word. An octet is 8 neighbouring columns of a row, in one word or two.
#define OCTETS (GROUP_WEIGHTS / OCTET)
#define LOW_BITS 0x01010101U
#define LOW_NIBBLES 0x0F0F0F0FU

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

/// Where an octet's words lie among those of its group, for row 0. In q4 it has only the first.
INGOT_FUNCTION int32_t first_word(int32_t code, int32_t octet) {
  return (code == CODE_Q8 ? 2 * octet : octet) * PANEL_ROWS;
}
INGOT_FUNCTION int32_t second_word(int32_t code, int32_t octet) {
  return (code == CODE_Q8 ? 2 * octet + 1 : OCTETS + octet / 4) * PANEL_ROWS;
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

INGOT_FUNCTION Octet decode_q5(Octet stored, int32_t octet) {
  const uint32_t fifths = stored.second >> (octet % 4 * 2);
  const Octet bytes = {(stored.first & LOW_NIBBLES) | (fifths & LOW_BITS) << 4,
                       ((stored.first >> 4) & LOW_NIBBLES) | ((fifths >> 1) & LOW_BITS) << 4};
  return bytes;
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

/// Those past the end of the row are zeros.
INGOT_FUNCTION void restore_group(INGOT_PRIVATE_PTR(float) weights, INGOT_DEVICE_PTR(const Stored) matrix,
                                  QuantizedLayout layout, int64_t row, int64_t group) {
  const int64_t panel = layout.first_panel + row / PANEL_ROWS * layout.panel_words;
  INGOT_DEVICE_PTR(const uint32_t) words =
      words_of(matrix) + panel + layout.first_line + group * layout.group_words + row % PANEL_ROWS;
  INGOT_UNROLL for (int32_t octet = 0; octet < OCTETS; ++octet) {
    Octet bytes = {words[first_word(layout.code, octet)], 0U};
    if (layout.code == CODE_Q4) {
      bytes = decode_q4(bytes);
    } else {
      bytes.second = words[second_word(layout.code, octet)];
      if (layout.code == CODE_Q5) bytes = decode_q5(bytes, octet);
    }
    INGOT_UNROLL for (int32_t i = 0; i < OCTET; ++i) weights[octet * OCTET + i] = level_of(bytes, i, layout.zero);
    transform_eight(weights + octet * OCTET, 1);
  }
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
