#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/element_type.hpp>

#include "base/arithmetic.hpp"

// The CPU's packed layout, which is the same for every instruction set.
//
// A matrix [rows, depth] is cut into panels of 16 rows, which follow each other in memory. A panel is a run of 64-byte
// lines with one 32-bit lane per row. In f32, line k holds column k. In bf16, line k holds column 2k in the low half of
// each lane and column 2k + 1 in the high half. So a product reads one sequential stream and needs no horizontal sums.
// Places past the last row or column hold zeros.
namespace ingot::cpu {

inline constexpr std::int64_t panel_rows = 16;
inline constexpr std::int64_t line_bytes = 64;

/// The columns that a line holds.
constexpr std::int64_t line_depth(ElementType type) { return type == ElementType::bf16 ? 2 : 1; }

/// A packed matrix of f32 or bf16, or the part of one from some panel and line on.
struct Panels {
  std::byte* data = nullptr;
  ElementType type = ElementType::f32;
  std::int64_t panel_bytes = 0;

  constexpr Panels() = default;
  constexpr Panels(std::byte* start, ElementType element_type, std::int64_t depth)
      : data{start}, type{element_type}, panel_bytes{divide_up(depth, line_depth(type)) * line_bytes} {}

  constexpr std::int64_t bytes_for(std::int64_t rows) const { return divide_up(rows, panel_rows) * panel_bytes; }

  /// `row` starts a panel and `column` starts a line.
  constexpr Panels from(std::int64_t row, std::int64_t column) const {
    Panels part = *this;
    part.data += row / panel_rows * panel_bytes + column / line_depth(type) * line_bytes;
    return part;
  }

  /// `T` is the C++ type of `type`.
  template <class T>
  T& at(std::int64_t row, std::int64_t column) const {
    constexpr std::size_t depth = line_depth(element_type_of<T>());
    const auto r = static_cast<std::size_t>(row);
    const auto c = static_cast<std::size_t>(column);
    T* line = reinterpret_cast<T*>(data + r / panel_rows * panel_bytes + c / depth * line_bytes);
    return line[r % panel_rows * depth + c % depth];
  }
};

}  // namespace ingot::cpu
