#pragma once

#include <cstdint>
#include <ingot/shape.hpp>

namespace ingot {

/// An axis as an index from the front. Throws Error (invalid_argument) if `shape` has no such axis.
int axis_index(const Shape& shape, int axis);

/// The product of the sizes of the axes in [first, last).
std::int64_t count_between(const Shape& shape, int first, int last);

/// The number of rows when the last axis is the row.
inline std::int64_t row_count(const Shape& shape) { return count_between(shape, 0, shape.rank() - 1); }

}  // namespace ingot
