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

/// The same with quantized weights, and x from Kernels::round_input.
struct QuantizedProduct {
  Rows<const InputGroup> x;  ///< [groups, rows]
  quantized::Layout layout;
  const std::byte* panels = nullptr;
  Rows<const float> addend;
  Rows<float> out;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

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
