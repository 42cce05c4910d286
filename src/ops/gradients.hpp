#pragma once

#include <cstddef>

#include "ops/node.hpp"

namespace ingot::ops {

/// The gradient for one input of an unfused node, given the gradient for its output.
Tensor input_gradient(const Node& node, std::size_t input, const Tensor& output_gradient);

}  // namespace ingot::ops
