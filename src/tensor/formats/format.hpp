#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// Every format of quantized matrix, as data. The kernels of each device are written over these descriptions.
//
// A weight is `scale * level + offset`. Its code of a few bits gives the level. A span of a row has an entry with a
// scale, and perhaps an offset, and each block of the span may have an entry with small integers that multiply those.
namespace ingot::quantized {

enum class Family {
  rotated,  ///< Ingot's own, whose weights then pass through rotation.hpp.
  blocks,   ///< What files bring as small integers.
  floats,   ///< What files bring as small floats.
};

/// What a code stands for.
enum class Levels { integers, table, e4m3, e5m2, f16 };

enum class SpanEntry {
  none,
  e8m0,  ///< The scale is 2^(entry - 128).
  bf16,
  f16,
  f16_and_offset,  ///< The offset is the high half.
  f32,
  f32_and_zero,  ///< The lowest byte is no part of the scale, but the code that stands for 0.
};

/// The scale's multiplier comes first. Only a lone byte has a sign.
enum class BlockEntry { none, byte, two_bytes, two_nibbles };

using Table = std::array<std::int8_t, 16>;

struct Format {
  std::string_view name;
  Family family;
  int bits;
  Levels levels;
  int zero;  ///< Added to a level, it makes that unsigned, which for Levels::integers is the code.
  int block;
  int span;  ///< 0 if each matrix has its own.
  SpanEntry span_entry;
  BlockEntry block_entry = BlockEntry::none;
  Table table{};

  constexpr bool has_offsets() const {
    return span_entry == SpanEntry::f16_and_offset || span_entry == SpanEntry::f32_and_zero;
  }
  constexpr std::int64_t span_entry_bytes() const {
    return std::array{0, 1, 2, 2, 4, 4, 4}[static_cast<std::size_t>(span_entry)];
  }
  constexpr std::int64_t block_entry_bytes() const {
    return std::array{0, 1, 2, 1}[static_cast<std::size_t>(block_entry)];
  }
};

/// A format's place in `formats`.
// clang-format off
enum class Code {
  q3, q4, q5, q6, q7, q8,
  q4_0, q4_1, q5_0, q5_1, q8_0, q2_k, q3_k, q4_k, q5_k, q6_k, iq4_nl, iq4_xs, mxfp4, int4, int8,
  e4m3, e5m2, f16,
};
// clang-format on

inline constexpr Table q3_levels{5, 15, 26, 42, -5, -15, -26, -42};
inline constexpr Table q4_levels{2, 6, 11, 16, 21, 27, 34, 45, -2, -6, -11, -16, -21, -27, -34, -45};
inline constexpr Table iq4_levels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
inline constexpr Table doubled_e2m1{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

inline constexpr auto formats = [] {
  using enum Family;
  using enum BlockEntry;
  using L = Levels;
  using S = SpanEntry;
  return std::to_array<Format>({
      {"q3", rotated, 3, L::table, 128, 64, 64, S::bf16, none, q3_levels},
      {"q4", rotated, 4, L::table, 128, 64, 64, S::bf16, none, q4_levels},
      {"q5", rotated, 5, L::integers, 16, 64, 64, S::bf16},
      {"q6", rotated, 6, L::integers, 32, 64, 64, S::bf16},
      {"q7", rotated, 7, L::integers, 64, 64, 64, S::bf16},
      {"q8", rotated, 8, L::integers, 128, 64, 64, S::bf16},
      {"Q4_0", blocks, 4, L::integers, 8, 32, 32, S::f16},
      {"Q4_1", blocks, 4, L::integers, 0, 32, 32, S::f16_and_offset},
      {"Q5_0", blocks, 5, L::integers, 16, 32, 32, S::f16},
      {"Q5_1", blocks, 5, L::integers, 0, 32, 32, S::f16_and_offset},
      {"Q8_0", blocks, 8, L::integers, 128, 32, 32, S::f16},
      {"Q2_K", blocks, 2, L::integers, 0, 16, 256, S::f16_and_offset, two_nibbles},
      {"Q3_K", blocks, 3, L::integers, 4, 16, 256, S::f16, byte},
      {"Q4_K", blocks, 4, L::integers, 0, 32, 256, S::f16_and_offset, two_bytes},
      {"Q5_K", blocks, 5, L::integers, 0, 32, 256, S::f16_and_offset, two_bytes},
      {"Q6_K", blocks, 6, L::integers, 32, 16, 256, S::f16, byte},
      {"IQ4_NL", blocks, 4, L::table, 128, 32, 32, S::f16, none, iq4_levels},
      {"IQ4_XS", blocks, 4, L::table, 128, 32, 256, S::f16, byte, iq4_levels},
      {"MXFP4", blocks, 4, L::table, 12, 32, 32, S::e8m0, none, doubled_e2m1},
      {"INT4", blocks, 4, L::integers, 0, 32, 0, S::f32_and_zero},
      {"INT8", blocks, 8, L::integers, 128, 32, 0, S::f32_and_zero},
      {"F8_E4M3", floats, 8, L::e4m3, 0, 32, 0, S::f32},
      {"F8_E5M2", floats, 8, L::e5m2, 0, 32, 0, S::f32},
      {"F16", floats, 16, L::f16, 0, 32, 0, S::none},
  });
}();
static_assert(formats.size() == static_cast<std::size_t>(Code::f16) + 1);

constexpr const Format& format_of(Code code) { return formats[static_cast<std::size_t>(code)]; }

/// Ingot's own, from the fewest bits up.
inline constexpr std::array rotated_codes{Code::q3, Code::q4, Code::q5, Code::q6, Code::q7, Code::q8};

}  // namespace ingot::quantized
