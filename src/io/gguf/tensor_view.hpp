#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "io/gguf/file.hpp"
#include "io/stored_weights.hpp"

namespace ingot::gguf {

/// A tensor of a file, seen through the steps that undo what its converter did. No step reads anything. They throw
/// Error (bad_file) if the tensor's shape does not allow them.
class TensorView {
 public:
  /// From a place in the view to its place in what the view is made of.
  using Order = std::function<std::int64_t(std::int64_t)>;

  explicit TensorView(const Entry& entry);

  const Shape& shape() const { return described_.shape; }

  /// With as many elements. A quantized one keeps the length of its rows.
  TensorView reshaped(const Shape& shape) const;

  /// Part of the first axis.
  TensorView part(std::int64_t first, std::int64_t count) const;

  /// Along the first axis, or the last.
  TensorView reordered(const Order& order) const;
  TensorView with_columns_reordered(const Order& order) const;

  /// In turn a row of this and one of `other`; with `by_elements`, an element.
  TensorView alternating_with(const TensorView& other, bool by_elements) const;

  /// As f32, with each value passed through a function. Not for a quantized one.
  TensorView changed(float (*change)(float)) const;

  /// Reads all of a small one.
  std::vector<float> values() const;

  io::StoredWeight weight() const;

  [[noreturn]] void reject_shape() const;

 private:
  using Read = std::function<void(std::uint64_t offset, std::span<std::byte> bytes)>;

  std::int64_t bytes_of(std::int64_t elements) const;

  io::StoredTensor described_;
  const Type* type_;
  Read read_;
  std::vector<std::int32_t> column_order_;
};

}  // namespace ingot::gguf
