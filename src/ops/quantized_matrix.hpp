#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ops/packing.hpp"
#include "tensor/formats/encoded_rows.hpp"

// Making quantized matrices, from floats or from rows that are quantized already. The CPU does the work for every
// device.
namespace ingot::ops {

/// What is known of the inputs that a matrix will see.
struct InputMoments {
  Tensor moments;     ///< Their second moments in any unit, as f32 [in, in] on the CPU; or null.
  float damping = 0;  ///< The share of their mean square that is taken to be unforeseen.
};

/// Into one of the rotated formats.
Tensor quantize_rows(const RowSource& source, quantized::Code code, Device device, const InputMoments& inputs = {});

/// A matrix or a stack that comes quantized.
struct EncodedSource {
  Shape shape;
  quantized::Layout layout;
  /// Rows of one matrix, counted through all of them. Several threads call it at once.
  std::function<quantized::EncodedRows(std::int64_t first, std::int64_t count)> read;
  std::function<std::vector<quantized::Column>(std::int64_t matrix)> read_columns;  ///< If it is rotated.
  std::vector<std::int32_t> column_order;                                           ///< See Tensor::State.
  std::function<void(std::int64_t rows)> on_read = [](std::int64_t /*rows*/) {};
};

/// The same weights, to the bit.
Tensor repack(const EncodedSource& source, Device device);

/// The other way, for a tensor on the CPU.
EncodedSource encoded_source_of(const Tensor& packed);

/// What rows of one matrix stand for, as f32 on the CPU.
Tensor widen_rows(const EncodedSource& source, std::int64_t first, std::int64_t count);

/// x with its columns in the order of the matrix's own.
Tensor in_order_of(const Tensor& matrix, const Tensor& x);

}  // namespace ingot::ops
