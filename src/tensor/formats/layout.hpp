#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <ingot/small_float.hpp>
#include <span>

#include "base/arithmetic.hpp"
#include "tensor/formats/format.hpp"

// The bytes of a quantized matrix, which are the same on every device.
//
// Its rows are cut into panels of 16, and its columns into groups of 64. The codes of a group of a row are 2 * bits
// words, and a line has one of those words from each row of the panel. Small floats instead lie column by column.
namespace ingot::quantized {

inline constexpr std::int64_t group_size = 64;
inline constexpr std::int64_t panel_rows = 16;
inline constexpr std::int64_t line_bytes = 64;

/// A word has a byte, or the same part of a byte, for each of four neighbouring columns.
inline constexpr std::int64_t quad_size = 4;
inline constexpr std::int64_t group_quads = group_size / quad_size;

/// Codes are cut into planes of 8, 4, 2 and 1 bits, of those widths that add up to their bits. The widest plane comes
/// first, and has their lowest bits.
struct Plane {
  int bits;
  int width;

  constexpr bool exists() const { return (bits & width) != 0; }
  constexpr int first_bit() const { return bits & -(2 * width); }
  constexpr int word_of(int quad) const { return 2 * first_bit() + quad * width / 8; }
  constexpr int shift_of(int quad) const { return quad * width % 8; }
  constexpr std::uint32_t mask() const { return ((1U << width) - 1) * 0x01010101U; }
};
inline constexpr std::array plane_widths{8, 4, 2, 1};

/// Of a rotated matrix.
struct Column {
  BFloat16 spread;  ///< Zero past the last column, and nowhere else. It has either sign.
  BFloat16 mean;
};

/// A matrix is its Columns, if it is rotated, and then its panels. A panel is the entries of its spans [spans, 16] and
/// of its blocks [blocks, 16], padded to whole lines, and then the lines of each group. Rows are padded to whole
/// groups with weights that are 0.
struct Layout {
  Code code = Code::q8;
  std::int64_t groups = 0;
  int span_shift = 0;  ///< A span has 2 to this power of columns.

  constexpr Layout() = default;

  /// `span` is for a format that fixes none: a power of two from 32 up, or 0 for whole rows.
  constexpr Layout(Code matrix_code, std::int64_t depth, std::int64_t span = 0)
      : code{matrix_code}, groups{divide_up(depth, group_size)} {
    constexpr int whole_rows = 62;
    if (format().span != 0) span = format().span;
    span_shift = span == 0 ? whole_rows : std::countr_zero(static_cast<std::uint64_t>(span));
  }

  constexpr bool operator==(const Layout&) const = default;

  constexpr const Format& format() const { return format_of(code); }
  constexpr bool is_rotated() const { return format().family == Family::rotated; }

  /// Of a row.
  constexpr std::int64_t spans() const { return groups == 0 ? 0 : ((groups * group_size - 1) >> span_shift) + 1; }
  constexpr std::int64_t blocks() const { return groups * group_size / format().block; }
  constexpr std::int64_t code_bytes() const { return groups * group_size * format().bits / 8; }

  constexpr std::int64_t column_bytes() const {
    return is_rotated() ? groups * group_size * std::int64_t{sizeof(Column)} : 0;
  }
  constexpr std::int64_t group_bytes() const { return format().bits * group_size * panel_rows / 8; }
  constexpr std::int64_t panel_bytes() const { return lines_offset(groups); }

  /// From the start of the matrix.
  constexpr std::int64_t panel_offset(std::int64_t panel) const { return column_bytes() + panel * panel_bytes(); }
  constexpr std::int64_t bytes_for(std::int64_t rows) const { return panel_offset(divide_up(rows, panel_rows)); }

  /// From the start of a panel.
  constexpr std::int64_t span_offset(std::int64_t span) const {
    return span * panel_rows * format().span_entry_bytes();
  }
  constexpr std::int64_t block_offset(std::int64_t block) const {
    return span_offset(spans()) + block * panel_rows * format().block_entry_bytes();
  }
  constexpr std::int64_t lines_offset(std::int64_t group) const {
    return round_up(block_offset(blocks()), line_bytes) + group * group_bytes();
  }
};

using GroupCodes = std::array<std::uint8_t, group_size>;

/// The words of one row's group.
void split_into_planes(int bits, const GroupCodes& codes, std::byte* words);
GroupCodes join_planes(int bits, const std::byte* words);

/// Not for small floats.
std::array<std::int8_t, group_size> levels_at(const Layout& layout, const std::byte* panel, std::int64_t row,
                                              std::int64_t group);

struct BlockScale {
  float scale = 1;
  float offset = 0;
};

BlockScale scale_at(const Layout& layout, const std::byte* panel, std::int64_t row, std::int64_t block);

/// The weights that a row of a matrix stands for.
void restore_row(const Layout& layout, const std::byte* matrix, std::int64_t row, std::span<float> weights);

}  // namespace ingot::quantized
