#include <array>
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

/// Of the queries with their gates, the keys and the values.
std::array<std::int64_t, 3> projected_widths(const SelfAttentionOptions& options) {
  const std::int64_t keys = Shape{options.kv_heads, options.head_size}.count();
  return {Shape{options.heads, options.gated ? 2 : 1, options.head_size}.count(), keys, keys};
}

std::vector<Linear> input_products(const Parameters& parameters, const SelfAttentionOptions& options) {
  const auto product = [&](std::string_view name, std::int64_t out) {
    return Linear{parameters.scope(name), {options.width, out, options.bias}};
  };
  const auto [queries, keys, values] = projected_widths(options);
  if (options.joined) return {product("qkv_proj", queries + keys + values)};
  return {product("q_proj", queries), product("k_proj", keys), product("v_proj", values)};
}

Tensor growth_at(const Tensor& positions, const QueryGrowth& growth) {
  // The half keeps a quotient that a GPU rounds down from falling short of a whole number.
  const Tensor quotients = (convert(positions, ElementType::f32) + 0.5F) / static_cast<float>(growth.period);
  const Tensor periods = convert(convert(quotients, ElementType::i32), ElementType::f32);
  return reshape(1 + static_cast<float>(growth.beta) * log(1 + periods), {positions.shape()[0], 1, 1});
}

}  // namespace

SelfAttention::SelfAttention(const Parameters& parameters, const SelfAttentionOptions& options)
    : options_{completed(options)},
      inputs_{input_products(parameters, options_)},
      output_{parameters.scope(options.names.output),
              {options_.heads * options_.head_size, options_.width, options_.output_bias.value_or(options_.bias)}} {
  if (options_.head_norm) {
    query_norm_.emplace(parameters.scope(options.names.query_norm), *options_.head_norm);
    key_norm_.emplace(parameters.scope(options.names.key_norm), *options_.head_norm);
  }
  if (options_.sinks) options_.attention.sinks = parameters.tensor("sinks", {options_.heads});
}

Tensor SelfAttention::operator()(const Tensor& x, Context& context, const Tensor& rotations) const {
  const std::int64_t tokens = x.shape()[0];
  const std::int64_t size = options_.head_size;
  const std::vector<Tensor> projected = project(x);
  Tensor queries = reshape(projected[0], {tokens, options_.heads, options_.gated ? 2 * size : size});
  const Tensor gates = options_.gated ? slice(queries, 2, size, 2 * size) : Tensor{};
  if (gates) queries = slice(queries, 2, 0, size);
  Tensor keys = reshape(projected[1], {tokens, options_.kv_heads, size});
  if (query_norm_) queries = (*query_norm_)(queries);
  if (key_norm_) keys = (*key_norm_)(keys);
  if (options_.query_growth) queries = queries * growth_at(context.positions(), *options_.query_growth);
  if (rotations) {
    queries = rope(queries, rotations);
    keys = rope(keys, rotations);
  }
  const Tensor mixed = context.attend(queries, keys, reshape(projected[2], keys.shape()), options_.attention);
  return output_(reshape(gates ? mixed * sigmoid(gates) : mixed, {tokens, options_.heads * size}));
}

std::vector<Tensor> SelfAttention::project(const Tensor& x) const {
  if (!options_.joined) return {inputs_[0](x), inputs_[1](x), inputs_[2](x)};
  const auto [queries, keys, values] = projected_widths(options_);
  const Tensor all = inputs_[0](x);
  return {slice(all, 1, 0, queries), slice(all, 1, queries, queries + keys),
          slice(all, 1, queries + keys, queries + keys + values)};
}

}  // namespace ingot
