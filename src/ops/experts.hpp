#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/node.hpp"
#include "tensor/axes.hpp"
#include "tensor/state.hpp"

// What the backends share of the ops over experts.
namespace ingot::ops {

inline const Tensor& ids_of(const Node& node) {
  return node.is<ExpertProduct>() ? node.inputs_of<ExpertProduct>().ids : node.inputs_of<ExpertOuterProduct>().ids;
}

inline std::int64_t expert_count(const Node& node) {
  return (node.is<ExpertProduct>() ? node.inputs_of<ExpertProduct>().stack : node.outputs[0]).shape()[0];
}

/// How many neighbouring pairs have one row of x.
inline std::int64_t pairs_per_row(const Tensor& x, const Tensor& ids) {
  return x.shape().rank() == 2 ? ids.shape()[1] : 1;
}

/// From one matrix of a stack to the next.
inline std::int64_t matrix_bytes(const Tensor& stack) {
  return static_cast<std::int64_t>(tensor::storage_of(stack).bytes()) / std::max<std::int64_t>(stack.shape()[0], 1);
}

}  // namespace ingot::ops
