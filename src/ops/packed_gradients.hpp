#pragma once

#include <ingot/tensor.hpp>

// The way of a gradient back through frozen weights. A lookup unpacks any format, and does so for some rows at a time,
// so that a vocabulary or a stack is never whole in f32.
namespace ingot::ops {

/// gradient [rows, out] times a packed matrix [out, in].
Tensor times_packed(const Tensor& gradient, const Tensor& matrix);

/// gradient [tokens, chosen, out] times the matrices that its ids name in a packed stack [experts, out, in].
Tensor times_packed_stack(const Tensor& gradient, const Tensor& ids, const Tensor& stack);

}  // namespace ingot::ops
