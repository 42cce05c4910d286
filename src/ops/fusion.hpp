#pragma once

#include <span>
#include <vector>

#include "ops/node.hpp"

namespace ingot::ops {

/// Folds activations, gates and residual sums into the products before them, and joins products of one input, such as
/// those for queries, keys and values. Results in `kept` are still written.
std::vector<Node> fuse(std::vector<Node> nodes, std::span<const Tensor> kept);

}  // namespace ingot::ops
