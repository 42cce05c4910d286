#pragma once

#include <ingot/tensor.hpp>

// Ops that carry a state of fixed size from token to token. Each has a form over whole sequences, which starts from
// zeros and has a gradient, and one over stored states, which has none. A model calls them through its Context.
namespace ingot {

/// Where each token's state lies among the slots of a tensor of states; both are i32 [tokens]. A token whose source is
/// the target of the token before it continues that one's sequence. No two sequences may share a slot that either
/// writes. A slot past the last is a failure of the stream.
struct StateSlots {
  Tensor sources{};  ///< Of the state before the token. A negative one stands for zeros.
  Tensor targets{};  ///< Of the state after it, which may be the same. A negative one marks padding, which gives zeros.
};

/// Each channel of x [..., tokens, channels] by itself, with weight [channels, width]. The last of a channel's weights
/// meets the token itself, and the others the tokens before it: at most 255, and with the i32 `positions` [..., tokens]
/// of PackedSequences only those of its own sequence.
Tensor causal_convolution(const Tensor& x, const Tensor& weight, const Tensor& positions = {});

/// The same for x [tokens, channels]. A state is the latest inputs, so `states` is [slots, width - 1, channels].
Tensor causal_convolution(const Tensor& x, const Tensor& weight, const Tensor& states, const StateSlots& slots);

struct DeltaRuleOperands {
  Tensor queries{};  ///< [..., tokens, key heads, key size]
  Tensor keys{};     ///< The same. Each of their heads serves as many neighbouring heads of the values.
  Tensor values{};   ///< [..., tokens, heads, value size]
  Tensor decays{};   ///< [..., tokens, heads]
  Tensor rates{};    ///< The same.
};

/// The linear attention of Gated DeltaNet. Each head has a matrix S [key size, value size]. A token multiplies S by its
/// decay, adds the outer product of its key and rate * (value - key S), and gives query S. This form takes 32
/// tokens at a time as products of matrices, and keeps one S for each 32 for the gradient.
Tensor gated_delta_rule(const DeltaRuleOperands& operands);

/// The same for operands with no axis before the tokens. `states` is [slots, heads, key size, value size].
Tensor gated_delta_rule(const DeltaRuleOperands& operands, const Tensor& states, const StateSlots& slots);

}  // namespace ingot
