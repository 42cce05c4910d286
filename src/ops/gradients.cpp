#include "ops/gradients.hpp"

#include <ingot/ops.hpp>

#include "ops/dispatch.hpp"
#include "runtime/fail.hpp"
#include "tensor/axes.hpp"

namespace ingot::ops {
namespace {

Tensor as_matrix(const Tensor& x) { return reshape(x, {row_count(x.shape()), x.shape()[-1]}); }

/// Undoes broadcasting: sums along the axes that `shape` repeated.
Tensor sum_to(Tensor x, const Shape& shape) {
  while (x.shape().rank() > shape.rank()) x = sum(x, 0);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (x.shape()[axis] != shape[axis]) x = reshape(sum(x, axis), x.shape().with(axis, 1));
  }
  return x;
}

Tensor activate(const Activate& op, const Tensor& x, const Tensor& factor) {
  return dispatch("activate", op, {x, factor}, x.shape());
}

/// One overload for each op that has a gradient.
struct Rule {
  const Node& node;
  std::size_t input;
  const Tensor& gradient;

  const Shape& shape() const { return node.inputs[input].shape(); }

  Tensor operator()(const Binary& op) const {
    return sum_to(op.kind == Binary::Kind::add ? gradient : gradient * node.inputs[1 - input], shape());
  }

  Tensor operator()(const Sum& op) const {
    const Tensor zeros = Tensor::zeros({op.length, 1}, ElementType::f32, node.device());
    return reshape(reshape(gradient, {op.outer, 1, op.inner}) + zeros, shape());
  }

  Tensor operator()(const Reshape& /*op*/) const { return reshape(gradient, shape()); }

  Tensor operator()(const Copy& op) const {
    return op.swapped_axes ? transpose(gradient, op.swapped_axes->first, op.swapped_axes->second) : missing();
  }

  Tensor operator()(const Linear& /*op*/) const {
    const Tensor& weight = node.inputs[Linear::first_product];
    if (input == 0) return weight.is_packed() ? missing() : linear(gradient, transpose(weight));
    if (input > Linear::first_product) return sum(as_matrix(gradient), 0);
    return linear(transpose(as_matrix(gradient)), transpose(as_matrix(node.inputs[0])));
  }

  Tensor operator()(const Activate& op) const {
    const Tensor& x = node.inputs[0];
    const Tensor& up = node.inputs[1];
    if (input == 1) return activate({op.curve}, x, gradient);
    return activate({.curve = op.curve, .slope = true}, x, up ? gradient * up : gradient);
  }

  Tensor operator()(const auto& /*op*/) const { return missing(); }

  [[noreturn]] Tensor missing() const {
    const Tensor& operand = node.inputs[std::holds_alternative<Linear>(node.op) ? Linear::first_product : input];
    fail(ErrorCode::unsupported, "{}: there is no gradient for {} on {}", node.name, operand, node.device().id());
  }
};

}  // namespace

Tensor input_gradient(const Node& node, std::size_t input, const Tensor& output_gradient) {
  return std::visit(Rule{node, input, output_gradient}, node.op);
}

}  // namespace ingot::ops
