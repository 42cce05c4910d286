#include <ingot/attention.hpp>

#include "base/fail.hpp"
#include "ops/attention_limits.hpp"

namespace ingot {
namespace {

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
