#include "ops/packed_gradients.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "ops/backend.hpp"
#include "ops/dispatch.hpp"
#include "ops/matmul.hpp"

namespace ingot::ops {
namespace {

constexpr std::int64_t most_unpacked_elements = std::int64_t{1} << 24;

Tensor unpacked_rows(const Tensor& packed, std::int64_t first, std::int64_t count) {
  std::vector<std::int32_t> ids(count);
  std::iota(ids.begin(), ids.end(), static_cast<std::int32_t>(first));
  return dispatch("embedding", Embedding{}, {packed, Tensor::from(ids, {count}, packed.device())},
                  {count, packed.shape()[-1]});
}

}  // namespace

Tensor times_packed(const Tensor& gradient, const Tensor& matrix) {
  const std::int64_t out = matrix.shape()[0];
  if (out > 0 && matrix.type() == ElementType::bf16 && !tensor::layout_of(matrix) &&
      backend_for(matrix.device()).multiplies_by_packed_bf16()) {
    return multiply_matrices("linear", {.precision = ElementType::bf16, .b_packed = true}, gradient, matrix);
  }
  const std::int64_t step = most_unpacked_elements / (matrix.shape()[1] + 1) + 1;
  const Matmul op{.precision = matrix.type() == ElementType::f32 ? ElementType::f32 : ElementType::bf16};
  Tensor total;
  for (std::int64_t first = 0; first < out; first += step) {
    const std::int64_t count = std::min(step, out - first);
    const Tensor rows = unpacked_rows(matrix, first, count);
    const Tensor part = out <= step ? gradient : slice(gradient, 1, first, first + count);
    const Tensor term = multiply_matrices("linear", op, part, rows);
    total = total ? total + term : term;
  }
  return total ? total : fresh_zeros(gradient.shape().with(1, matrix.shape()[1]), matrix.device());
}

Tensor times_packed_stack(const Tensor& gradient, const Tensor& ids, const Tensor& stack) {
  const Shape& shape = stack.shape();
  const std::int64_t step = most_unpacked_elements / (shape[1] * shape[2] + 1) + 1;
  Tensor total;
  for (std::int64_t first = 0; first < shape[0]; first += step) {
    const std::int64_t count = std::min(step, shape[0] - first);
    const Tensor part = reshape(unpacked_rows(stack, first * shape[1], count * shape[1]), shape.with(0, count));
    const Tensor term = dispatch("expert_linear", ExpertProduct{.transposed = true, .first_expert = first},
                                 {gradient, ids, part, {}, {}}, gradient.shape().with(-1, shape[2]));
    total = total ? total + term : term;
  }
  return total;
}

}  // namespace ingot::ops
