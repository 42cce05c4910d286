#pragma once

#include <cstdint>
#include <ingot/ops.hpp>
#include <span>
#include <vector>

#include "tensor/formats/layout.hpp"

namespace ingot::gpu {

/// Operands and ops on which a tuning is compared with its twin. Each instance draws the same values.
class Samples {
 public:
  /// In [-1, 1), on the current device. `type` is f32 or bf16.
  Tensor reals(const Shape& shape, ElementType type = ElementType::f32);

  /// A matrix or a stack of `reals` in bf16, as `pack` would give it.
  Tensor packed_matrix(const Shape& shape);

  /// A matrix or a stack of random levels, scales and columns, since `pack` cannot be recorded. The weights are about
  /// as large as `reals`.
  Tensor quantized_matrix(const Shape& shape, quantized::Code code);

  /// Products of x [rows, depth] with weights of `type` and up to `columns` rows: three joined ones of an RMS norm, a
  /// gated pair, one with an activation, and two with a residual. Some have a bias.
  std::vector<Tensor> products(std::int64_t rows, std::int64_t depth, std::int64_t columns, ElementType type);

  /// Attention once for each count of tokens, which take the last positions of a cache that is full from the start.
  /// Every second one, from the first on, has RoPE. `sharing` query heads have one cache head, which needs no padding.
  std::vector<Tensor> attentions(const KvCacheOptions& options, std::int64_t sharing,
                                 std::span<const std::int64_t> counts);

  /// Attention with RoPE for `tokens` of each of two sequences, whose pages are out of order, and then for padding.
  Tensor paged_attention(std::int64_t head_size, ElementType type, std::int64_t tokens);

 private:
  KvCache full_cache(const KvCacheOptions& options);
  std::uint32_t next_bits();
  float next_real();

  std::uint32_t state_ = 1;
};

}  // namespace ingot::gpu
