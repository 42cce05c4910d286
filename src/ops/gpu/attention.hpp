#pragma once

#include "ops/gpu/lowering.hpp"

// What every form of attention shares.
namespace ingot::gpu {

/// The parameters that follow from the shapes of an Attention node.
AttentionParameters attention_sizes(const ops::Node& node);

/// A placeholder for the results of each split of the keys. It is empty if `unsplit_groups` keep the device busy
/// and there are no sinks.
Tensor attention_parts(const ops::Node& node, std::int64_t unsplit_groups);

/// The steps before and after the kernel that attends.
class AttentionSteps {
 public:
  /// `parts` may be null.
  AttentionSteps(const ops::Node& node, Tensor parts, Steps& steps);

  /// Puts the new keys and values into the cache.
  void store() const;

  /// Where that kernel writes: the parts, if there are any, or else the result.
  const Tensor& destination() const { return parameters.has_parts != 0 ? parts_ : node_->outputs[0]; }

  /// Joins the parts and the sinks.
  void merge() const;

  AttentionParameters parameters;
  Buffer fault;

 private:
  const ops::Node* node_;
  Tensor parts_;
  Steps* steps_;
};

}  // namespace ingot::gpu
