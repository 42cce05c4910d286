#pragma once

#include <ingot/tensor.hpp>
#include <span>

#include "ops/cpu/feedback.hpp"
#include "tensor/formats/layout.hpp"

namespace ingot::cpu {

/// Writes f32 `rows` as whole panels of a rotated format, on all threads, and waits. With null for `feedback`, each
/// weight is rounded by itself.
void quantize(const Tensor& rows, std::span<const quantized::Column> columns, const quantized::Layout& layout,
              const Feedback* feedback, std::byte* panels);

}  // namespace ingot::cpu
