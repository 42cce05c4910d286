#include <cmath>
#include <ingot/ops.hpp>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"
#include "ops/matmul.hpp"
#include "ops/quantized_matrix.hpp"

namespace ingot {
namespace {

using ops::dispatch;

Tensor norm(std::string_view name, const ops::Norm& op, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  require(x.shape().rank() >= 1 && weight.shape() == Shape{x.shape()[-1]}, "{}: the weight, {}, does not fit {}", name,
          weight, x);
  require(!bias || bias.shape() == weight.shape(), "{}: the bias, {}, does not fit {}", name, bias, x);
  require(op.epsilon >= 0, "{}: epsilon is {}", name, op.epsilon);
  return dispatch(name, op, {x, weight, bias}, x.shape());
}

}  // namespace

ops::ActivationFunction ops::function_of(Activation activation) {
  switch (activation) {
    case Activation::gelu:
    case Activation::geglu: return ActivationFunction::gelu;
    case Activation::gelu_tanh:
    case Activation::geglu_tanh: return ActivationFunction::gelu_tanh;
    case Activation::silu:
    case Activation::swiglu: return ActivationFunction::silu;
    case Activation::relu: return ActivationFunction::relu;
  }
  fail(ErrorCode::invalid_argument, "activate: {} is not an Activation", static_cast<int>(activation));
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  require(x.shape().rank() >= 1 && weight.shape().rank() == 2 && x.shape()[-1] == weight.shape()[1],
          "linear: x is {} and the weight is {}, but they must be [..., in] and [out, in]", x, weight);
  const std::int64_t out = weight.shape()[0];
  require(!bias || bias.shape() == Shape{out}, "linear: the bias, {}, does not fit the weight, {}", bias, weight);
  if (!weight.name().empty() && weight.type() == ElementType::f32) {  // It changes at each step, so it is never packed.
    return ops::multiply_matrices("linear", {.b_transposed = true, .precision = ops::precision_of(x, weight)}, x,
                                  weight, bias);
  }
  return dispatch("linear", ops::Linear{}, {ops::in_order_of(weight, x), {}, weight, bias}, x.shape().with(-1, out));
}

Tensor embedding(const Tensor& table, const Tensor& ids, std::optional<std::int32_t> padding) {
  require(table.shape().rank() == 2, "embedding: the table, {}, is not a matrix", table);
  require(!tensor::state_of(table).column_order, "embedding: the file of {} has its columns in another order", table);
  std::vector<std::int64_t> sizes{ids.shape().sizes().begin(), ids.shape().sizes().end()};
  sizes.push_back(table.shape()[1]);
  return dispatch("embedding", ops::Embedding{padding.value_or(-1)}, {table, ids}, Shape{sizes});
}

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, float epsilon) {
  return norm("layer_norm", {.centred = true, .epsilon = epsilon}, x, weight, bias);
}

Tensor rms_norm(const Tensor& x, const Tensor& weight, float epsilon) {
  return norm("rms_norm", {.centred = false, .epsilon = epsilon}, x, weight, {});
}

Tensor activate(const Tensor& x, Activation activation) {
  require(!is_gated(activation), "activate: a gated activation takes two tensors");
  return dispatch("activate", ops::Activate{ops::function_of(activation)}, {x, {}}, x.shape());
}

Tensor activate(const Tensor& gate, const Tensor& up, Activation activation) {
  require(is_gated(activation), "activate: an activation that is not gated takes one tensor");
  require(gate.shape() == up.shape(), "activate: the gate is {} but up is {}", gate, up);
  return dispatch("activate", ops::Activate{ops::function_of(activation)}, {gate, up}, gate.shape());
}

Tensor dropout(const Tensor& x, float rate, const Tensor& seeds, std::uint64_t salt) {
  require(rate >= 0 && rate < 1, "dropout: the rate is {}, but must be from 0 to below 1", rate);
  const std::int64_t parts = seeds.shape().count();
  require(seeds.shape().rank() <= 1 && parts > 0 && x.shape().count() % parts == 0,
          "dropout: the seeds, {}, do not cut {} into equal parts", seeds, x);
  if (rate == 0) return x;
  const ops::Dropout op{static_cast<std::uint64_t>(std::ldexp(rate, 64)), salt, 1 / (1 - rate)};
  return dispatch("dropout", op, {x, seeds}, x.shape());
}

Tensor rope_rotations(const Tensor& positions, const Tensor& frequencies) {
  require(positions.shape().rank() == 1 && frequencies.shape().rank() == 1,
          "rope_rotations: the positions, {}, and the frequencies, {}, must be vectors", positions, frequencies);
  return dispatch("rope_rotations", ops::RopeRotations{}, {positions, frequencies},
                  {positions.shape()[0], 2, frequencies.shape()[0]});
}

Tensor rope(const Tensor& x, const Tensor& rotations) {
  const Shape& shape = x.shape();
  const Shape& pairs = rotations.shape();
  require(shape.rank() == 3 && pairs.rank() == 3 && pairs == Shape{shape[0], 2, pairs[2]} && 2 * pairs[2] <= shape[2],
          "rope: x is {} and the rotations are {}, but they must be [tokens, heads, 2 * half or more] and [tokens, 2, "
          "half]",
          x, rotations);
  if (pairs[2] == 0) return x;
  return dispatch("rope", ops::Rope{}, {x, rotations}, shape);
}

}  // namespace ingot
