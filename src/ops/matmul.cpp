#include "ops/matmul.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"
#include "tensor/axes.hpp"

namespace ingot {

Tensor ops::multiply_matrices(std::string_view name, Matmul op, const Tensor& a, const Tensor& b, const Tensor& bias) {
  const Shape& left = a.shape();
  const Shape& right = b.shape();
  const bool is_shared = right.rank() == 2 && left.rank() >= 1 && !op.a_transposed;
  const auto leading = [](const Shape& shape) { return shape.sizes().first(shape.rank() - 2); };
  require(is_shared || (left.rank() >= 2 && right.rank() >= 2 && std::ranges::equal(leading(left), leading(right))),
          "{}: {} and {} are not matrices with the same leading axes", name, a, b);
  op.batch = count_between(right, 0, right.rank() - 2);
  op.rows = is_shared ? row_count(left) : left[op.a_transposed ? -1 : -2];
  op.depth = left[op.a_transposed ? -2 : -1];
  op.columns = right[op.b_transposed ? -2 : -1];
  require(op.depth == right[op.b_transposed ? -1 : -2], "{}: the depths of {}{} and {}{} differ", name, a,
          op.a_transposed ? " transposed" : "", b, op.b_transposed ? " transposed" : "");
  const Shape rows = is_shared ? left : left.with(-1, 1).with(-2, op.rows);
  return dispatch(name, op, {a, b, bias}, rows.with(-1, op.columns));
}

ElementType ops::precision_of(const Tensor& a, const Tensor& b) {
  const ElementType first = tensor::state_of(a).precision;
  return first == ElementType::bf16 ? first : tensor::state_of(b).precision;
}

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  return ops::multiply_matrices("matmul", {options.transpose_a, options.transpose_b, ops::precision_of(a, b)}, a, b);
}

}  // namespace ingot
