#pragma once

#include <ingot/tensor.hpp>
#include <span>

#include "tensor/quantized.hpp"

namespace ingot::cpu {

/// Writes f32 `rows` as whole panels, on all threads, in the order of the CPU's current stream.
void quantize(const Tensor& rows, std::span<const quantized::Column> columns, const quantized::Layout& layout,
              const Buffer& panels);

}  // namespace ingot::cpu
