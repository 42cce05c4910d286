#pragma once

#include <ingot/sequence.hpp>
#include <ingot/tensor.hpp>

namespace ingot::models {

/// Sequence::logits, left on the model's device.
const Tensor& device_logits(Sequence& sequence);

}  // namespace ingot::models
