#pragma once

#include "ops/gpu/lowering.hpp"

namespace ingot::gpu {

/// The steps before and after the kernel that multiplies by the experts.
class ExpertSteps {
 public:
  /// Sorts the pairs. The node has the outputs of `add_expert_workspace`.
  ExpertSteps(const ops::Node& node, Steps& steps);

  const Tensor& sorted() const { return node_->outputs[1]; }

  /// Where that kernel writes: the results to be mixed, or else the node's own.
  const Tensor& destination() const { return node_->outputs[node_->inputs_of<ops::ExpertProduct>().shares ? 2 : 0]; }

  /// Of PANEL_ROWS rows of a matrix each.
  std::int64_t blocks() const;

  void mix() const;

  ExpertParameters parameters{};

 private:
  const ops::Node* node_;
  Steps* steps_;
};

}  // namespace ingot::gpu
