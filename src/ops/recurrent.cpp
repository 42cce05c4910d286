// The ops that carry a state from one token to the next.
#include <ingot/ops.hpp>
#include <ingot/recurrent.hpp>

#include "base/fail.hpp"
#include "ops/chunked_delta_rule.hpp"
#include "ops/dispatch.hpp"

namespace ingot {
namespace {

void check_slots(std::string_view op, const StateSlots& slots, std::int64_t tokens) {
  require(slots.sources.shape() == Shape{tokens} && slots.targets.shape() == Shape{tokens},
          "{}: the sources are {} and the targets {}, for {} tokens", op, slots.sources, slots.targets, tokens);
}

void check_width(const Tensor& weight) {
  constexpr std::int64_t widest = 256;
  if (weight.shape()[1] <= widest) return;
  fail(ErrorCode::unsupported, "causal_convolution: the width is {}, but may be at most {}", weight.shape()[1], widest);
}

/// The operands end in [heads, size], or the gates in [heads], after axes that they all share.
void check_delta_operands(const DeltaRuleOperands& in) {
  const Shape& keys = in.keys.shape();
  const Shape& values = in.values.shape();
  require(keys.rank() >= 3 && in.queries.shape() == keys && values.rank() == keys.rank() &&
              values.with(-1, keys[-1]).with(-2, keys[-2]) == keys &&
              (keys[-2] == values[-2] || (keys[-2] > 0 && values[-2] % keys[-2] == 0)),
          "gated_delta_rule: the queries are {}, the keys {} and the values {}, but they must be [..., tokens, heads, "
          "size], where the values may have another size and a multiple of the heads",
          in.queries, in.keys, in.values);
  for (const Tensor* gate : {&in.decays, &in.rates}) {
    require(gate->shape() == Shape{values.sizes().first(values.sizes().size() - 1)},
            "gated_delta_rule: a gate is {}, for values of {}", *gate, in.values);
  }
}

}  // namespace

Tensor causal_convolution(const Tensor& x, const Tensor& weight, const Tensor& positions) {
  const Shape& shape = x.shape();
  require(shape.rank() >= 2 && weight.shape().rank() == 2 && weight.shape()[0] == shape[-1] && weight.shape()[1] > 0,
          "causal_convolution: x is {} and the weight {}, but they must be [..., tokens, channels] and [channels, "
          "width]",
          x, weight);
  check_width(weight);
  const Tensor earlier = positions ? reshape(convert(positions, ElementType::f32), shape.with(-1, 1)) : Tensor{};
  const std::int64_t tokens = shape[-2];
  const std::int64_t width = weight.shape()[1];
  const Tensor padded = concatenate({Tensor::zeros(shape.with(-2, width - 1), ElementType::f32, x.device()), x}, -2);
  Tensor result;
  for (std::int64_t tap = 0; tap < width; ++tap) {
    Tensor term = slice(padded, -2, tap, tap + tokens) * reshape(slice(weight, 1, tap, tap + 1), {shape[-1]});
    if (earlier) term = term * clamp(earlier - static_cast<float>(width - 2 - tap), 0, 1);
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
  check_width(weight);
  check_slots("causal_convolution", slots, shape[0]);
  return ops::dispatch("causal_convolution", ops::Convolution{}, {x, weight, slots.sources, slots.targets, states},
                       shape);
}

Tensor gated_delta_rule(const DeltaRuleOperands& operands) {
  check_delta_operands(operands);
  return operands.values.shape().count() == 0 ? operands.values : ops::delta_rule_in_chunks(operands);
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
