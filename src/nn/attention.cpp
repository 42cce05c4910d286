#include <ingot/attention.hpp>

#include "base/fail.hpp"
#include "nn/context.hpp"
#include "ops/attention_limits.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

/// Far from the salts of Context::dropout, which count from 0.
constexpr std::uint64_t first_attention_salt = std::uint64_t{1} << 63;

SelfAttentionOptions completed(SelfAttentionOptions options) {
  if (options.kv_heads == 0) options.kv_heads = options.heads;
  require(options.heads > 0 && options.kv_heads > 0 && options.heads % options.kv_heads == 0,
          "SelfAttention: {} query heads cannot share {} key and value heads", options.heads, options.kv_heads);
  if (options.head_size == 0) options.head_size = options.width / options.heads;
  require(options.head_size > 0, "SelfAttention: the head size is {}", options.head_size);
  ops::require_supported_heads(options.heads, options.kv_heads, options.head_size);
  return options;
}

Linear into_heads(const Parameters& parameters, const SelfAttentionOptions& options, std::int64_t heads) {
  return {parameters, {options.width, Shape{heads, options.head_size}.count(), options.bias}};
}

}  // namespace

const Tensor& Context::positions() const noexcept { return state_->positions; }

std::int64_t Context::sequences() const noexcept { return state_->sequences; }

bool Context::training() const noexcept { return static_cast<bool>(state_->seeds); }

Tensor Context::dropout(const Tensor& x, float rate) {
  return training() ? ingot::dropout(x, rate, state_->seeds, state_->next_dropout++) : x;
}

Tensor Context::attend(const Tensor& queries, const Tensor& keys, const Tensor& values,
                       const AttentionOptions& options) {
  require(keys.shape().rank() == 3, "attend: the keys are {}, not [tokens, heads, head size]", keys);
  if (!state_->caches) {
    const auto in_sequences = [count = state_->sequences](const Tensor& x) {
      return reshape(x, {count, x.shape()[0] / count, x.shape()[1], x.shape()[2]});
    };
    const std::uint64_t salt = first_attention_salt + state_->next_layer++;
    return reshape(
        attention(in_sequences(queries), in_sequences(keys), in_sequences(values), options, state_->seeds, salt),
        queries.shape());
  }
  const KvCache& cache = state_->caches->of_layer(state_->next_layer++, keys, options.window);
  return attention(queries, keys, values, state_->positions, cache, options);
}

SelfAttention::SelfAttention(const Parameters& parameters, const SelfAttentionOptions& options)
    : options_{completed(options)},
      query_{into_heads(parameters.scope("q_proj"), options_, options_.heads)},
      key_{into_heads(parameters.scope("k_proj"), options_, options_.kv_heads)},
      value_{into_heads(parameters.scope("v_proj"), options_, options_.kv_heads)},
      output_{parameters.scope("o_proj"),
              {options_.heads * options_.head_size, options_.width, options_.output_bias.value_or(options_.bias)}} {
  if (options_.head_norm) {
    query_norm_.emplace(parameters.scope("q_norm"), *options_.head_norm);
    key_norm_.emplace(parameters.scope("k_norm"), *options_.head_norm);
  }
}

Tensor SelfAttention::operator()(const Tensor& x, Context& context, const Tensor& rotations) const {
  const std::int64_t tokens = x.shape()[0];
  Tensor queries = reshape(query_(x), {tokens, options_.heads, options_.head_size});
  Tensor keys = reshape(key_(x), {tokens, options_.kv_heads, options_.head_size});
  const Tensor values = reshape(value_(x), keys.shape());
  if (query_norm_) queries = (*query_norm_)(queries);
  if (key_norm_) keys = (*key_norm_)(keys);
  if (rotations) {
    queries = rope(queries, rotations);
    keys = rope(keys, rotations);
  }
  const Tensor mixed = context.attend(queries, keys, values, options_.attention);
  return output_(reshape(mixed, {tokens, options_.heads * options_.head_size}));
}

}  // namespace ingot
