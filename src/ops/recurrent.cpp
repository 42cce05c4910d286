// The ops that carry a state from one token to the next.
#include <ingot/ops.hpp>
#include <ingot/recurrent.hpp>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"

namespace ingot {
namespace {

void check_slots(std::string_view op, const StateSlots& slots, std::int64_t tokens) {
  require(slots.sources.shape() == Shape{tokens} && slots.targets.shape() == Shape{tokens},
          "{}: the sources are {} and the targets {}, for {} tokens", op, slots.sources, slots.targets, tokens);
}

/// The operands end in [heads, size], or the gates in [heads], after axes that they all share.
void check_delta_operands(const DeltaRuleOperands& in) {
  const Shape& keys = in.keys.shape();
  require(keys.rank() >= 3 && in.queries.shape() == keys && in.values.shape().rank() == keys.rank() &&
              in.values.shape().with(-1, keys[-1]) == keys,
          "gated_delta_rule: the queries are {}, the keys {} and the values {}, but they must be [..., tokens, heads, "
          "size], where the values may have another size",
          in.queries, in.keys, in.values);
  for (const Tensor* gate : {&in.decays, &in.rates}) {
    require(gate->shape() == Shape{keys.sizes().first(keys.sizes().size() - 1)},
            "gated_delta_rule: a gate is {}, for keys of {}", *gate, in.keys);
  }
}

}  // namespace

Tensor causal_convolution(const Tensor& x, const Tensor& weight) {
  const Shape& shape = x.shape();
  require(shape.rank() >= 2 && weight.shape().rank() == 2 && weight.shape()[0] == shape[-1] && weight.shape()[1] > 0,
          "causal_convolution: x is {} and the weight {}, but they must be [..., tokens, channels] and [channels, "
          "width]",
          x, weight);
  const std::int64_t tokens = shape[-2];
  const std::int64_t width = weight.shape()[1];
  const Tensor padded = concatenate({Tensor::zeros(shape.with(-2, width - 1), ElementType::f32, x.device()), x}, -2);
  Tensor result;
  for (std::int64_t tap = 0; tap < width; ++tap) {
    const Tensor term = slice(padded, -2, tap, tap + tokens) * reshape(slice(weight, 1, tap, tap + 1), {shape[-1]});
    result = result ? result + term : term;
  }
  return result;
}

Tensor causal_convolution(const Tensor& x, const Tensor& weight, const Tensor& states, const StateSlots& slots) {
  const Shape& shape = x.shape();
  require(shape.rank() == 2 && weight.shape().rank() == 2 && weight.shape()[0] == shape[1] && weight.shape()[1] > 1,
          "causal_convolution: x is {} and the weight {}, but they must be [tokens, channels] and [channels, 2 or "
          "more]",
          x, weight);
  require(states.shape().rank() == 3 && states.shape() == Shape{states.shape()[0], weight.shape()[1] - 1, shape[1]},
          "causal_convolution: the states are {}, not [slots, {}, {}]", states, weight.shape()[1] - 1, shape[1]);
  check_slots("causal_convolution", slots, shape[0]);
  return ops::dispatch("causal_convolution", ops::Convolution{}, {x, weight, slots.sources, slots.targets, states},
                       shape);
}

Tensor gated_delta_rule(const DeltaRuleOperands& operands) {
  check_delta_operands(operands);
  const Shape& shape = operands.values.shape();
  const int axis = shape.rank() - 3;
  const std::int64_t tokens = shape[axis];
  if (shape.count() == 0) return operands.values;
  const std::int64_t matrices = shape.count() / tokens / shape[-1];
  Tensor state =
      Tensor::zeros({matrices, operands.keys.shape()[-1], shape[-1]}, ElementType::f32, operands.keys.device());
  std::vector<Tensor> results;
  for (std::int64_t token = 0; token < tokens; ++token) {
    const auto as_rows = [&](const Tensor& x) {
      return reshape(slice(x, axis, token, token + 1), {matrices, 1, x.shape().count() / tokens / matrices});
    };
    const Tensor key = as_rows(operands.keys);
    state = state * as_rows(operands.decays);
    const Tensor correction = (as_rows(operands.values) - matmul(key, state)) * as_rows(operands.rates);
    state = state + matmul(key, correction, {.transpose_a = true});
    results.push_back(reshape(matmul(as_rows(operands.queries), state), shape.with(axis, 1)));
  }
  return concatenate(results, axis);
}

Tensor gated_delta_rule(const DeltaRuleOperands& operands, const Tensor& states, const StateSlots& slots) {
  check_delta_operands(operands);
  const Shape& shape = operands.values.shape();
  require(shape.rank() == 3, "gated_delta_rule: the values are {}, not [tokens, heads, size]", operands.values);
  const std::int64_t key_size = operands.keys.shape()[2];
  require(states.shape().rank() == 4 && states.shape() == Shape{states.shape()[0], shape[1], key_size, shape[2]},
          "gated_delta_rule: the states are {}, not [slots, {}, {}, {}]", states, shape[1], key_size, shape[2]);
  check_slots("gated_delta_rule", slots, shape[0]);
  return ops::dispatch("gated_delta_rule", ops::DeltaRule{},
                       {operands.queries, operands.keys, operands.values, operands.decays, operands.rates,
                        slots.sources, slots.targets, states},
                       shape);
}

}  // namespace ingot
