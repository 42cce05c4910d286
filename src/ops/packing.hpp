#pragma once

#include <cstdint>
#include <ingot/tensor.hpp>

// Packing a matrix a few rows at a time, so that a loader never holds it twice.
namespace ingot::ops {

/// A packed matrix with no memory yet.
Tensor packed_matrix(const Shape& shape, ElementType type, Device device);

/// `first_row` is a multiple of `pack_row_step`, and so is the number of rows unless they are the last.
void pack_rows(const Tensor& packed, std::int64_t first_row, const Tensor& rows);

}  // namespace ingot::ops
