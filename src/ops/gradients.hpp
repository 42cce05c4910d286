#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "ops/node.hpp"

namespace ingot::ops {

/// The gradient of one tensor, as far as it has been gathered.
class Gathered {
 public:
  /// Null while there is no term.
  const Tensor& value() const { return value_; }

  /// A term `is_new` if nothing else holds its memory.
  void add(const Tensor& term, bool is_new);

  /// The sum so far, or zeros like `operand`, in memory that the caller may change in place.
  const Tensor& own(const Tensor& operand);

 private:
  Tensor value_;
  bool is_own_ = false;
};

/// How many of a node's outputs, from the first, may have a gradient.
std::size_t differentiable_outputs(const Node& node);

/// Passes the gradients of a node's outputs, of which some may be null, to those of its inputs that have a target.
/// Throws Error (unsupported) if its op has no gradient.
void pass_gradients(const Node& node, std::span<const Tensor> of_outputs, std::span<Gathered* const> targets);

using GradientObserver = std::function<void(const Node& node, const Tensor& of_first_output)>;

/// Shows the gradient at every op between a lookup and the loss, though nothing in the model trains.
void observe_gradients(const std::function<Tensor()>& loss, const GradientObserver& observer);

}  // namespace ingot::ops
