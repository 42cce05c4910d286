#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <ingot/small_float.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"

// Quantized matrices, which every device holds in the same bytes. docs/quantization.md has the reasons.
//
// Each group of 64 weights of a row is `mean + spread * H(scale * level)`. The mean and the spread belong to the
// column, H is the Hadamard matrix of ones and minus ones, the scale belongs to the group, and the levels are small
// integers. So a product transforms its input once, and then multiplies the levels as they are.
namespace ingot::quantized {

/// How the levels are stored.
enum class Code { q4, q5, q8 };
inline constexpr std::array codes{Code::q4, Code::q5, Code::q8};

constexpr std::int64_t bits_of(Code code) { return std::array{4, 5, 8}[static_cast<std::size_t>(code)]; }
constexpr std::string_view name_of(Code code) { return std::array{"q4", "q5", "q8"}[static_cast<std::size_t>(code)]; }

inline constexpr std::int64_t group_size = 64;
inline constexpr std::int64_t panel_rows = 16;

/// A line has four bytes, one quad of columns, from each row of a panel.
inline constexpr std::int64_t line_bytes = 64;
inline constexpr std::int64_t quad_size = 4;
inline constexpr std::int64_t group_quads = group_size / quad_size;

/// The levels of q4, by code. The highest bit is the sign.
inline constexpr std::array<std::int8_t, 16> q4_levels{2,  6,  11,  16,  21,  27,  34,  45,
                                                       -2, -6, -11, -16, -21, -27, -34, -45};

/// What is added to a level to make it unsigned.
constexpr int zero_of(Code code) { return code == Code::q5 ? 16 : 128; }

/// A strand is the 16 columns of a group that have one of these places in each run of 8: 0 and 1, 2 and 3, 4 and 5, or
/// 6 and 7. The levels of a strand, of weights or of a rounded input, are a vector no longer than this, so the dot
/// product of two fits 16 bits.
inline constexpr int longest_strand = 181;
inline constexpr int strands = 4;
inline constexpr int strand_period = 8;

struct Column {
  BFloat16 spread;  ///< Zero past the last column, and nowhere else. It has either sign.
  BFloat16 mean;
};

/// A matrix is its Columns, for whole groups, then its panels. A panel is the bf16 scales [groups, 16], padded to
/// whole lines, then the lines of each group.
struct Layout {
  Code code = Code::q8;
  std::int64_t groups = 0;

  constexpr Layout() = default;
  constexpr Layout(Code level_code, std::int64_t depth) : code{level_code}, groups{divide_up(depth, group_size)} {}

  constexpr std::int64_t column_bytes() const { return groups * group_size * std::int64_t{sizeof(Column)}; }
  constexpr std::int64_t group_bytes() const { return bits_of(code) * group_size * panel_rows / 8; }
  constexpr std::int64_t panel_bytes() const { return lines_offset(groups); }

  /// From the start of the matrix.
  constexpr std::int64_t panel_offset(std::int64_t panel) const { return column_bytes() + panel * panel_bytes(); }

  /// From the start of a panel.
  static constexpr std::int64_t scales_offset(std::int64_t group) {
    return group * panel_rows * std::int64_t{sizeof(BFloat16)};
  }
  constexpr std::int64_t lines_offset(std::int64_t group) const {
    return round_up(scales_offset(groups), line_bytes) + group * group_bytes();
  }
};

/// The level at a row of a panel and a column of the group whose lines these are.
inline int level_at(Code code, const std::byte* lines, std::int64_t row, std::int64_t column) {
  const auto byte_in = [=](std::int64_t line) {
    return std::to_integer<int>(lines[line * line_bytes + row * quad_size + column % quad_size]);
  };
  const std::int64_t quad = column / quad_size;
  if (code == Code::q8) return byte_in(quad) - zero_of(code);
  const int nibble = (byte_in(quad / 2) >> (quad % 2 * 4)) & 0xF;
  if (code == Code::q4) return q4_levels[nibble];
  const int fifth_bit = (byte_in(group_quads / 2 + quad / 8) >> (quad % 8)) & 1;
  return (fifth_bit << 4) + nibble - zero_of(code);
}

/// The weights that a row of a matrix stands for.
void restore_row(const Layout& layout, const std::byte* matrix, std::int64_t row, std::span<float> weights);

/// The Columns that suit a sample of a matrix's rows, [count, depth].
std::vector<Column> fit_columns(std::span<const float> sample, std::int64_t depth);

}  // namespace ingot::quantized
