#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tensor/formats/layout.hpp"

namespace ingot::quantized {

/// Rows of a quantized matrix, each by itself: the form in which files are read and written. A row has the words and
/// entries that it has in its panel, in the same order. Small floats are in the order of their columns.
struct EncodedRows {
  /// All zeros.
  EncodedRows(const Layout& rows_layout, std::int64_t rows);

  std::span<std::byte> codes_of(std::int64_t row) { return part_of(codes, row); }
  std::span<std::byte> spans_of(std::int64_t row) { return part_of(span_entries, row); }
  std::span<std::byte> blocks_of(std::int64_t row) { return part_of(block_entries, row); }

  /// These take a byte for each code, and entries in as many low bytes as the format gives them.
  void set_codes(std::int64_t row, std::span<const std::uint8_t> whole_groups);
  void set_span(std::int64_t row, std::int64_t span, std::uint32_t entry);
  void set_block(std::int64_t row, std::int64_t block, std::uint32_t entry);

  /// Takes all rows of `other`, which has the same layout, from `first` on.
  void place(std::int64_t first, const EncodedRows& other);

  /// Whether every weight is a finite number.
  bool is_finite() const;

  /// Of a rotated matrix: whether its levels keep to `longest_strand`.
  bool has_short_strands() const;

  Layout layout;
  std::int64_t count;
  std::vector<std::byte> codes;
  std::vector<std::byte> span_entries;
  std::vector<std::byte> block_entries;

 private:
  std::span<std::byte> part_of(std::span<std::byte> all, std::int64_t row) const {
    return all.subspan(all.size() / count * row, all.size() / count);
  }
};

}  // namespace ingot::quantized
