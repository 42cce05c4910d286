#include <algorithm>
#include <cmath>
#include <ingot/ops.hpp>

#include "ops/backend.hpp"
#include "ops/dispatch.hpp"
#include "runtime/fail.hpp"
#include "tensor/axes.hpp"

namespace ingot {
namespace {

float scale_for(const AttentionOptions& options, std::int64_t head_size) {
  return options.scale.value_or(1 / std::sqrt(static_cast<float>(head_size)));
}

}  // namespace

KvCache::KvCache(const KvCacheOptions& options, Device device) {
  require(options.capacity > 0 && options.heads > 0 && options.head_size > 0,
          "KvCache: the capacity ({}), heads ({}) and head size ({}) must be positive", options.capacity, options.heads,
          options.head_size);
  require(options.type == ElementType::f32 || options.type == ElementType::bf16,
          "KvCache: the type is {}, but must be f32 or bf16", to_string(options.type));
  const Shape shape{options.capacity, options.heads, options.head_size};
  state_ = tensor::packed_placeholder(shape, options.type, device, ops::backend_for(device).cache_bytes(options));
  tensor::allocate_zeros(state_);  // Kernels multiply unused places by zero, so those must hold no NaN.
}

KvCacheOptions KvCache::options() const {
  return {state_.shape()[0], state_.shape()[1], state_.shape()[2], state_.type()};
}

KvCache KvCache::grown(std::int64_t capacity) const {
  require(!tensor::host_access_refused(), "KvCache: it cannot grow while a Program is being recorded");
  KvCacheOptions larger = options();
  larger.capacity = std::max(larger.capacity, capacity);
  KvCache result{larger, state_.device()};
  const Buffer& contents = tensor::storage_of(state_).buffer();
  Stream::current(state_.device()).copy(tensor::storage_of(result.state_).buffer().slice(0, contents.size()), contents);
  return result;
}

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const Tensor& positions,
                 const KvCache& cache, const AttentionOptions& options) {
  const KvCacheOptions held = cache.options();
  const Shape& shape = queries.shape();
  require(shape.rank() == 3 && shape[1] > 0 && shape[1] % held.heads == 0 && shape[2] == held.head_size,
          "attention: the queries are {}, but the cache needs [tokens, a multiple of {}, {}]", queries, held.heads,
          held.head_size);
  require(keys.shape() == shape.with(1, held.heads) && values.shape() == keys.shape(),
          "attention: the keys are {} and the values {}, but both must be [{}, {}, {}]", keys, values, shape[0],
          held.heads, held.head_size);
  require(positions.shape() == Shape{shape[0]}, "attention: the positions are {}, for {} tokens", positions, shape[0]);
  return ops::dispatch("attention", ops::Attention{scale_for(options, held.head_size)},
                       {queries, keys, values, positions, detail::Access::state(cache)}, shape);
}

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const AttentionOptions& options) {
  const Shape& shape = queries.shape();
  require(shape.rank() >= 3 && keys.shape().rank() >= 3 && shape[-1] > 0 && shape[-2] > 0 && keys.shape()[-2] > 0 &&
              shape[-2] % keys.shape()[-2] == 0 && keys.shape() == shape.with(-2, keys.shape()[-2]) &&
              values.shape() == keys.shape(),
          "attention: the queries are {}, the keys {} and the values {}, but all must be [..., tokens, heads, head "
          "size], where the queries may have a multiple of the heads",
          queries, keys, values);
  const ops::BatchAttention op{.scale = scale_for(options, shape[-1]),
                               .batch = count_between(shape, 0, shape.rank() - 3),
                               .tokens = shape[-3],
                               .heads = shape[-2],
                               .shared_heads = keys.shape()[-2],
                               .head_size = shape[-1]};
  return ops::dispatch_several("attention", op, {queries, keys, values}, {shape, shape.with(-1, 1)}).front();
}

}  // namespace ingot
