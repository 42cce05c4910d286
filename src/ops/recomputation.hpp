#pragma once

#include <vector>

#include "ops/node.hpp"

namespace ingot::ops {

/// Trades time for memory in a step of training, whose forward pass ends with the node that writes `loss`. That pass is
/// cut into segments, and only what one hands to another is kept. Any other result is computed again when the backward
/// pass first needs it, by the same op from the same inputs, and so with the same bits.
std::vector<Node> with_recomputation(std::vector<Node> nodes, const Tensor& loss);

}  // namespace ingot::ops
