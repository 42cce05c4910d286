// Within a chunk that starts from the state S, let D[i, j] be the product of the decays after token j up to token i,
// and g[i] that of all decays up to token i. The corrections U, a row for each token, then solve
//
//     (I + rates * (K Kᵀ * D below the diagonal)) U = rates * (V - g * K S).
//
// The results are g * Q S + (Q Kᵀ * D) U, and the next state is g[last] * S + (K * D[last])ᵀ U.
#include "ops/chunked_delta_rule.hpp"

#include <algorithm>
#include <bit>
#include <ingot/ops.hpp>
#include <vector>

#include "base/arithmetic.hpp"

namespace ingot::ops {
namespace {

constexpr std::uint64_t most_chunk_tokens = 32;

class DeltaChunks {
 public:
  DeltaChunks(const Shape& values, Device device)
      : device_{device},
        tokens_{values[-3]},
        heads_{values[-2]},
        sequences_{values.count() / values[-1] / heads_ / tokens_},
        size_{
            static_cast<std::int64_t>(std::min(most_chunk_tokens, std::bit_ceil(static_cast<std::uint64_t>(tokens_))))},
        count_{divide_up(tokens_, size_)} {}

  std::int64_t count() const { return count_; }
  std::int64_t size() const { return size_; }

  /// [..., tokens, heads, width] as [chunks, matrices, size, width], with zeros after the last token. Each of fewer
  /// heads is repeated.
  Tensor cut(const Tensor& operand, std::int64_t own_heads) const {
    const std::int64_t width = operand.shape().count() / sequences_ / tokens_ / own_heads;
    Tensor x = reshape(operand, {sequences_, tokens_, own_heads, width});
    if (own_heads < heads_) x = concatenate(std::vector(heads_ / own_heads, x), 3);
    if (count_ * size_ > tokens_) {
      x = concatenate({x, Tensor::zeros(x.shape().with(1, count_ * size_ - tokens_), ElementType::f32, device_)}, 1);
    }
    x = transpose(transpose(reshape(x, {sequences_, count_, size_, heads_, width}), 0, 1), 2, 3);
    return reshape(x, {count_, sequences_ * heads_, size_, width});
  }

  /// The reverse.
  Tensor join(const Tensor& chunks, const Shape& shape) const {
    const Tensor x = transpose(transpose(reshape(chunks, {count_, sequences_, heads_, size_, shape[-1]}), 2, 3), 0, 1);
    return reshape(slice(reshape(x, {sequences_, count_ * size_, heads_, shape[-1]}), 1, 0, tokens_), shape);
  }

  /// [size, size], with 1 where `has(row, column)`.
  Tensor mask(const auto& has) const {
    std::vector<float> elements(size_ * size_);
    for (std::int64_t i = 0; i < size_ * size_; ++i) elements[i] = has(i / size_, i % size_) ? 1 : 0;
    return Tensor::from(elements, {size_, size_}, device_);
  }

  /// The inverse of the identity plus what x has below its diagonal. It is built from those of blocks on the diagonal,
  /// which double in size. Summing the powers of x instead would overflow for keys that are alike.
  Tensor inverse(const Tensor& x) const {
    const auto corners = [&](std::int64_t block) {
      return x *
             mask([block](std::int64_t i, std::int64_t j) { return i / block % 2 == 1 && j / block == i / block - 1; });
    };
    Tensor result = mask(std::equal_to{}) - corners(1);
    for (std::int64_t block = 2; block < size_; block *= 2) {
      result = result - matmul(matmul(result, corners(block)), result);
    }
    return result;
  }

 private:
  Device device_;
  std::int64_t tokens_;
  std::int64_t heads_;
  std::int64_t sequences_;
  std::int64_t size_;
  std::int64_t count_;
};

}  // namespace

Tensor delta_rule_in_chunks(const DeltaRuleOperands& operands) {
  const Shape& shape = operands.values.shape();
  const DeltaChunks chunks{shape, operands.values.device()};
  const std::int64_t last = chunks.size() - 1;
  const Tensor queries = chunks.cut(operands.queries, operands.queries.shape()[-2]);
  const Tensor keys = chunks.cut(operands.keys, operands.keys.shape()[-2]);
  const Tensor values = chunks.cut(operands.values, shape[-2]);
  const Tensor decays = chunks.cut(operands.decays, shape[-2]);
  const Tensor rates = chunks.cut(operands.rates, shape[-2]);

  // D is such an inverse too, which spares the logarithm of a decay that may be 0.
  const Tensor between =
      chunks.inverse(-decays * chunks.mask([](std::int64_t i, std::int64_t j) { return i == j + 1; }));
  const Tensor from_start = slice(between, 3, 0, 1) * slice(decays, 2, 0, 1);
  const Tensor solver = chunks.inverse(matmul(keys, keys, {.transpose_b = true}) * between * rates);
  const Tensor own_corrections = matmul(solver, values * rates);
  const Tensor state_factors = matmul(solver, keys * (from_start * rates));
  const Tensor keys_at_end = keys * reshape(slice(between, 2, last, last + 1), decays.shape());
  const Tensor whole_decays = slice(from_start, 2, last, last + 1);

  std::vector<Tensor> states{
      Tensor::zeros({1, keys.shape()[1], keys.shape()[3], shape[-1]}, ElementType::f32, keys.device())};
  std::vector<Tensor> corrections;
  for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
    const auto own = [chunk](const Tensor& x) { return slice(x, 0, chunk, chunk + 1); };
    corrections.push_back(own(own_corrections) - matmul(own(state_factors), states.back()));
    if (chunk + 1 == chunks.count()) break;
    states.push_back(states.back() * own(whole_decays) +
                     matmul(own(keys_at_end), corrections.back(), {.transpose_a = true}));
  }
  const Tensor within = matmul(matmul(queries, keys, {.transpose_b = true}) * between, concatenate(corrections, 0));
  return chunks.join(matmul(queries, concatenate(states, 0)) * from_start + within, shape);
}

}  // namespace ingot::ops
