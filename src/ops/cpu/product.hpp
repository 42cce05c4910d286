#pragma once

#include <cstdint>
#include <optional>

#include "ops/cpu/kernels.hpp"

namespace ingot::cpu {

/// Rows that lie `stride` elements apart.
template <class T>
struct Rows {
  T* data = nullptr;
  std::int64_t stride = 0;

  T* operator[](std::int64_t row) const { return data + row * stride; }

  /// The part from this element on. Null rows stay null.
  Rows from(std::int64_t row, std::int64_t column) const { return {data ? (*this)[row] + column : nullptr, stride}; }

  operator Rows<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, stride};
  }
};

/// out [rows, columns] = addend + x [rows, depth] * the transpose of weights [columns, depth].
struct Product {
  Rows<const float> x;
  Panels weights;
  Rows<const float> addend;  ///< May be null, or `out` itself; a stride of 0 makes it a bias.
  Rows<float> out;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  Rows<const BFloat16> narrowed;  ///< x from Kernels::narrow, if many products share it; otherwise null.
  /// See Tile. If it is not set, the panels are part of a stream from memory.
  std::optional<std::int64_t> ahead{};
};

/// x as a quantized matrix takes it: [groups, rows] of what FormatKernels::round_input makes.
class RoundedRows {
 public:
  RoundedRows() = default;
  RoundedRows(std::byte* data, const quantized::Layout& layout, std::int64_t rows)
      : data_{data}, size_{input_bytes(layout.format())}, stride_{stride_for(rows)} {}

  /// An odd number, so that the groups of a row fall into different sets of the cache.
  static std::int64_t stride_for(std::int64_t rows) { return rows | 1; }

  /// For each step of the stride.
  static std::int64_t row_bytes(const quantized::Layout& layout) {
    return layout.groups * input_bytes(layout.format());
  }

  std::int64_t stride() const { return stride_; }
  std::byte* at(std::int64_t group, std::int64_t row) const { return data_ + (group * stride_ + row) * size_; }

  RoundedRows from(std::int64_t row) const {
    RoundedRows part = *this;
    part.data_ = at(0, row);
    return part;
  }

 private:
  std::byte* data_ = nullptr;
  std::int64_t size_ = 0;
  std::int64_t stride_ = 0;
};

/// The same as a Product, with quantized weights.
struct QuantizedProduct {
  RoundedRows x;
  quantized::Layout layout;
  const std::byte* panels = nullptr;
  Rows<const float> addend;
  Rows<float> out;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// Of a row of x in this type. They are an odd number of whole cache lines, so that the rows of a tile fall into
/// different sets of the cache.
inline std::int64_t staggered_row_bytes(std::int64_t depth, ElementType type) {
  return (divide_up(static_cast<std::int64_t>(storage_size(type, depth)), line_bytes) | 1) * line_bytes;
}

/// Whether a product works on x rounded to bf16.
bool narrows(ElementType weights);

/// The most columns for which `multiply` keeps the weights in the second-level cache while the rows pass.
inline constexpr std::int64_t cached_columns = 128;

/// Moves a tile of a few rows across all columns.
void sweep(const TileKernels& tiles, Tile tile, std::int64_t rows, std::int64_t columns);

/// On the calling thread.
void multiply(const Product& product);
void multiply_quantized(const QuantizedProduct& product);

}  // namespace ingot::cpu
