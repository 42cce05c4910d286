#pragma once

#include <ingot/recurrent.hpp>

namespace ingot::ops {

/// `gated_delta_rule` over whole sequences, out of ops that have gradients. The operands are checked and not empty.
Tensor delta_rule_in_chunks(const DeltaRuleOperands& operands);

}  // namespace ingot::ops
