#pragma once

#include <cstdint>
#include <functional>
#include <ingot/ops.hpp>
#include <optional>

#include "tensor/formats/format.hpp"

namespace ingot::ops {

/// A packed matrix of f32 or bf16 with no memory yet.
Tensor packed_matrix(const Shape& shape, ElementType type, Device device);

/// Null if the matrix is not quantized.
std::optional<quantized::Code> code_for(Weights format, const PackOptions& options);

/// `format`, or bf16 if no quantized form has the bits that the options ask for.
Weights packed_format(Weights format, const PackOptions& options);

/// A matrix that is read a few rows at a time, so that a loader never holds it twice.
struct RowSource {
  Shape shape;
  /// The rows [first, first + count), in any type of float. To be quantized, they must fit the format.
  std::function<Tensor(std::int64_t first, std::int64_t count, Device device)> read;
  /// Hears of each row once. A few are read twice.
  std::function<void(const Tensor& rows)> on_read = [](const Tensor& /*rows*/) {};
};

/// Calls `body(first, rows)` for runs of about half a million elements, and a multiple of so many rows.
void for_each_run_of_rows(const RowSource& source, Device device, std::int64_t multiple,
                          const std::function<void(std::int64_t first, const Tensor& rows)>& body);

Tensor pack_rows(const RowSource& source, Weights format, const PackOptions& options, Device device);

/// Packs each matrix of a stack [count, out, in] by itself. They follow each other in its memory.
Tensor pack_stack(const Shape& shape, const std::function<Tensor(std::int64_t index)>& pack_one);

}  // namespace ingot::ops
