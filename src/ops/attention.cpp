#include <algorithm>
#include <cmath>
#include <ingot/ops.hpp>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "ops/attention_limits.hpp"
#include "ops/backend.hpp"
#include "ops/dispatch.hpp"
#include "ops/hadamard.hpp"
#include "tensor/axes.hpp"

namespace ingot {
namespace {

/// Kernels add to a position in 32 bits.
constexpr std::int64_t most_positions = std::int64_t{1} << 30;

std::int64_t window_within(const AttentionOptions& options, std::int64_t limit) {
  require(options.window.value_or(1) > 0, "attention: the window is {}, but must be positive",
          options.window.value_or(0));
  return std::min(options.window.value_or(limit), limit);
}

bool is_ring(std::int64_t capacity, const AttentionOptions& options, std::int64_t tokens) {
  return options.window && capacity % ops::Attention::ring_step == 0 && *options.window <= capacity - tokens + 1;
}

float scale_for(const AttentionOptions& options, std::int64_t head_size) {
  return options.scale.value_or(1 / std::sqrt(static_cast<float>(head_size)));
}

ops::AttentionDropout dropout_for(const AttentionOptions& options, std::uint64_t salt) {
  const float rate = options.dropout;
  require(rate >= 0 && rate < 1, "attention: the rate of dropout is {}, but must be from 0 to below 1", rate);
  return {salt, static_cast<std::int32_t>(std::ldexp(rate, ops::AttentionDropout::bits)), 1 / (1 - rate)};
}

void check_sinks(const Tensor& sinks, std::int64_t heads) {
  require(!sinks || sinks.shape() == Shape{heads}, "attention: the sinks are {}, for {} heads", sinks, heads);
}

/// A few elements of a key are often far larger than the rest, which one scale would then round coarsely. Turning
/// queries and keys alike spreads those over the head, and leaves the scores as they were.
Tensor evened(const Tensor& heads, const KvCacheOptions& cache) {
  constexpr std::int64_t longest_run = 64;
  if (cache.type != ElementType::i8) return heads;
  return ops::hadamard_transform(heads, std::gcd(cache.head_size, longest_run));
}

Tensor attend_to_cache(const Tensor& queries, const Tensor& keys, const Tensor& values, const Tensor& positions,
                       const KvCache& cache, const PageTables& tables, const AttentionOptions& options) {
  const KvCacheOptions held = cache.options();
  const Shape& shape = queries.shape();
  require(shape.rank() == 3 && shape[1] > 0 && shape[1] % held.heads == 0 && shape[2] == held.head_size,
          "attention: the queries are {}, but the cache needs [tokens, a multiple of {}, {}]", queries, held.heads,
          held.head_size);
  require(keys.shape() == shape.with(1, held.heads) && values.shape() == keys.shape(),
          "attention: the keys are {} and the values {}, but both must be [{}, {}, {}]", keys, values, shape[0],
          held.heads, held.head_size);
  require(positions.shape() == Shape{shape[0]}, "attention: the positions are {}, for {} tokens", positions, shape[0]);
  ops::require_supported_heads(shape[1], held.heads, held.head_size);
  require(options.causal, "attention: with a cache it is always causal");
  check_sinks(options.sinks, shape[1]);
  const bool passes_capacity = tables.pages || is_ring(held.capacity, options, shape[0]);
  const std::int64_t limit = std::max(held.capacity, passes_capacity ? most_positions : 0);
  const ops::Attention op{scale_for(options, held.head_size), window_within(options, limit), limit,
                          tables.one_token_each || shape[0] == 1};
  return ops::dispatch("attention", op,
                       {evened(queries, held), evened(keys, held), values, positions, tables.pages, tables.starts,
                        options.sinks, detail::Access::state(cache)},
                       shape);
}

}  // namespace

void ops::require_supported_heads(std::int64_t heads, std::int64_t shared_heads, std::int64_t head_size) {
  if (head_size > max_head_size) {
    fail(ErrorCode::unsupported, "attention: the head size is {}, but may be at most {}", head_size, max_head_size);
  }
  if (heads / shared_heads > max_head_group) {
    fail(ErrorCode::unsupported, "attention: {} query heads share each key head, but at most {} may",
         heads / shared_heads, max_head_group);
  }
}

KvCache::KvCache(const KvCacheOptions& options, Device device) {
  require(options.capacity > 0 && options.heads > 0 && options.head_size > 0,
          "KvCache: the capacity ({}), heads ({}) and head size ({}) must be positive", options.capacity, options.heads,
          options.head_size);
  require(options.type == ElementType::f32 || options.type == ElementType::bf16 || options.type == ElementType::i8,
          "KvCache: the type is {}, but must be f32, bf16 or i8", to_string(options.type));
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

std::int64_t KvCache::ring_capacity(std::int64_t window, std::int64_t tokens) {
  require(std::min(window, tokens) > 0 && std::max(window, tokens) <= most_positions,
          "ring_capacity: the window ({}) and the tokens ({}) must be from 1 to {}", window, tokens, most_positions);
  return round_up(window + tokens - 1, ops::Attention::ring_step);
}

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const Tensor& positions,
                 const KvCache& cache, const AttentionOptions& options) {
  return attend_to_cache(queries, keys, values, positions, cache, {}, options);
}

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const Tensor& positions,
                 const KvCache& cache, const PageTables& tables, const AttentionOptions& options) {
  require(tables.pages.shape().rank() == 1 && tables.pages.shape()[0] > 0 && tables.starts.shape() == positions.shape(),
          "attention: the pages are {} and the starts {}, for positions of {}", tables.pages, tables.starts, positions);
  const std::int64_t capacity = cache.options().capacity;
  require(capacity % KvCache::page_tokens == 0, "attention: a cache of {} tokens is not whole pages of {}", capacity,
          KvCache::page_tokens);
  return attend_to_cache(queries, keys, values, positions, cache, tables, options);
}

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const AttentionOptions& options) {
  return attention(queries, keys, values, options, Tensor{});
}

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const AttentionOptions& options,
                 const Tensor& seeds, std::uint64_t salt) {
  return attention(queries, keys, values, PackedSequences{}, options, seeds, salt);
}

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, const PackedSequences& sequences,
                 const AttentionOptions& options, const Tensor& seeds, std::uint64_t salt) {
  const Shape& shape = queries.shape();
  require(shape.rank() >= 3 && keys.shape().rank() >= 3 && shape[-1] > 0 && shape[-2] > 0 && keys.shape()[-2] > 0 &&
              shape[-2] % keys.shape()[-2] == 0 && keys.shape() == shape.with(-2, keys.shape()[-2]) &&
              values.shape() == keys.shape(),
          "attention: the queries are {}, the keys {} and the values {}, but all must be [..., tokens, heads, head "
          "size], where the queries may have a multiple of the heads",
          queries, keys, values);
  ops::require_supported_heads(shape[-2], keys.shape()[-2], shape[-1]);
  const ops::BatchAttention op{.scale = scale_for(options, shape[-1]),
                               .batch = count_between(shape, 0, shape.rank() - 3),
                               .tokens = shape[-3],
                               .heads = shape[-2],
                               .shared_heads = keys.shape()[-2],
                               .head_size = shape[-1],
                               .window = window_within(options, shape[-3]),
                               .causal = options.causal,
                               .dropout = seeds ? dropout_for(options, salt) : ops::AttentionDropout{}};
  require(!seeds || seeds.shape().count() == op.batch, "attention: the seeds are {}, for {} sequences", seeds,
          op.batch);
  const auto fits = [&op](const Tensor& part) { return part && part.shape().count() == op.batch * op.tokens; };
  require((!sequences.positions && !sequences.lengths) || (fits(sequences.positions) && fits(sequences.lengths)),
          "attention: the positions are {} and the lengths {}, for queries of {}", sequences.positions,
          sequences.lengths, queries);
  check_sinks(options.sinks, op.heads);
  const Tensor used_seeds = op.dropout.threshold > 0 ? seeds : Tensor{};
  const std::vector<Tensor> results = ops::dispatch_several(
      "attention", op, {queries, keys, values, used_seeds, sequences.positions, sequences.lengths},
      {shape, shape.with(-1, 1)});
  if (!options.sinks) return results[0];
  return results[0] * sigmoid(results[1] - reshape(options.sinks, {op.heads, 1}));  // The keys' share of the softmax.
}

}  // namespace ingot
