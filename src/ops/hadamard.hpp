#pragma once

#include <bit>
#include <cmath>
#include <ingot/ops.hpp>
#include <vector>

namespace ingot::ops {

/// Multiplies each run of `size` elements, a power of two, by the Hadamard matrix that keeps its length.
inline Tensor hadamard_transform(const Tensor& x, std::int64_t size) {
  const float factor = 1 / std::sqrt(static_cast<float>(size));
  std::vector<float> matrix(size * size);
  for (std::int64_t i = 0; i < size * size; ++i) {
    matrix[i] = std::popcount(static_cast<std::uint64_t>(i / size & i)) % 2 == 0 ? factor : -factor;
  }
  const Tensor runs = reshape(x, {x.shape().count() / size, size});
  return reshape(linear(runs, Tensor::from(matrix, {size, size}, x.device())), x.shape());
}

}  // namespace ingot::ops
