#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ingot/shape.hpp>
#include <stdexcept>

#include "base/fail.hpp"
#include "tensor/axes.hpp"

namespace ingot {

Shape::Shape(std::span<const std::int64_t> sizes) : rank_{static_cast<int>(sizes.size())} {
  require(sizes.size() <= max_rank, "a shape has at most {} axes, not {}", max_rank, sizes.size());
  std::ranges::copy(sizes, sizes_.begin());
  for (const std::int64_t size : sizes) {
    if (size < 0) fail(ErrorCode::invalid_argument, "the shape {} has a negative size", to_string(*this));
    // Zeros are left out so that the product of any of the axes, which strides are, fits too.
    if (size > 0 && __builtin_mul_overflow(count_, size, &count_)) {
      throw std::overflow_error{fmt::format("the shape {} has more elements than fit 63 bits", to_string(*this))};
    }
  }
  if (std::ranges::count(sizes, 0) > 0) count_ = 0;
}

std::int64_t Shape::operator[](int axis) const { return sizes_[axis_index(*this, axis)]; }

Shape Shape::with(int axis, std::int64_t size) const {
  auto changed = sizes_;
  changed[axis_index(*this, axis)] = size;
  return Shape{std::span{changed}.first(rank_)};
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape.sizes(), ", ")); }

int axis_index(const Shape& shape, int axis) {
  if (axis < -shape.rank() || axis >= shape.rank()) {
    fail(ErrorCode::invalid_argument, "the shape {} has no axis {}", to_string(shape), axis);
  }
  return axis < 0 ? axis + shape.rank() : axis;
}

std::int64_t count_between(const Shape& shape, int first, int last) {
  std::int64_t count = 1;
  for (int axis = first; axis < last; ++axis) count *= shape[axis];
  return count;
}

}  // namespace ingot
