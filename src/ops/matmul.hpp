#pragma once

#include <ingot/ops.hpp>

#include "ops/node.hpp"

namespace ingot::ops {

/// `ingot::matmul` plus a [bias], under another op's name. Of `op`, the sizes are filled in here.
Tensor multiply_matrices(std::string_view name, Matmul op, const Tensor& a, const Tensor& b, const Tensor& bias = {});

/// bf16 if either is trainable with that precision.
ElementType precision_of(const Tensor& a, const Tensor& b);

}  // namespace ingot::ops
