#include <ingot/experts.hpp>
#include <limits>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"
#include "tensor/formats/layout.hpp"

namespace ingot {
namespace {

void check_expert_operands(const Tensor& x, const Tensor& ids, const Tensor& stack,
                           const ExpertLinearOptions& options) {
  const Shape& pairs = ids.shape();
  require(pairs.rank() == 2 && pairs[1] > 0 && stack.shape().rank() == 3 && !(options.transposed && stack.is_packed()),
          "expert_linear: the ids are {} and the stack is {}, but they must be [tokens, chosen] and [experts, out, in]",
          ids, stack);
  require(pairs.count() <= std::numeric_limits<std::int32_t>::max(), "expert_linear: {} are too many ids", ids);
  const std::int64_t in = stack.shape()[options.transposed ? 1 : 2];
  const std::int64_t out = stack.shape()[options.transposed ? 2 : 1];
  require(x.shape() == Shape{pairs[0], in} || x.shape() == Shape{pairs[0], pairs[1], in},
          "expert_linear: x is {}, for ids of {} and a stack of {}", x, ids, stack);
  require(!options.bias || options.bias.shape() == Shape{stack.shape()[0], out},
          "expert_linear: the bias, {}, does not fit the stack, {}", options.bias, stack);
  require(!options.shares || options.shares.shape() == pairs, "expert_linear: the shares are {}, for ids of {}",
          options.shares, ids);
  require(!options.activation || (is_gated(*options.activation) && out % 2 == 0),
          "expert_linear: the activation must be gated, and the results even in size, but the stack is {}", stack);
}

}  // namespace

Tensor expert_linear(const Tensor& x, const Tensor& ids, const Tensor& stack, const ExpertLinearOptions& options) {
  check_expert_operands(x, ids, stack, options);
  const std::int64_t tokens = ids.shape()[0];
  const std::int64_t chosen = ids.shape()[1];
  const std::int64_t out = stack.shape()[options.transposed ? 2 : 1];
  const auto product = [&](std::optional<ops::ActivationFunction> activation, const Tensor& shares,
                           const Shape& shape) {
    return ops::dispatch("expert_linear", ops::ExpertProduct{activation, options.transposed},
                         {x, ids, stack, options.bias, shares}, shape);
  };
  const bool fuses = !ops::is_taped();
  if (fuses && options.shares && !options.activation) return product({}, options.shares, {tokens, out});

  Tensor results;
  if (fuses && options.activation && out / 2 % quantized::panel_rows == 0) {  // The second half starts a panel.
    results = product(ops::function_of(*options.activation), {}, {tokens, chosen, out / 2});
  } else {
    results = product({}, {}, {tokens, chosen, out});
    if (options.activation) {
      results = activate(slice(results, 2, 0, out / 2), slice(results, 2, out / 2, out), *options.activation);
    }
  }
  return options.shares ? sum(results * reshape(options.shares, {tokens, chosen, 1}), 1) : results;
}

Routing route(const Tensor& scores, std::int64_t chosen, bool normalized) {
  const TopK top = top_k(normalized ? scores : softmax(scores), chosen);
  return {top.indices, normalized ? softmax(top.values) : top.values};
}

}  // namespace ingot
