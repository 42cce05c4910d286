// Attention stores the new keys and values, then attends. When that makes too few groups, as for one token, the keys
// are split too and a last kernel merges the parts.
#include "ops/gpu/attention.hpp"

#include <utility>

#include "tensor/state.hpp"

namespace ingot::gpu {
namespace {

static_assert(KEY_TILE == subgroup_threads && MAX_SPLITS == subgroup_threads, "a lane takes one key, or one split");
static_assert(ops::Attention::ring_step % KEY_TILE == 0);
static_assert(PAGE_TOKENS == KvCache::page_tokens && PAGE_TOKENS % KEY_TILE == 0);

std::int64_t query_count(const AttentionParameters& sizes) { return sizes.tokens * sizes.cache_heads * sizes.sharing; }

std::int64_t portable_groups(const AttentionParameters& sizes, std::int64_t threads) {
  return divide_up(sizes.tokens * sizes.sharing, threads / QUERY_LANES) * sizes.cache_heads *
         divide_up(sizes.head_size, HEAD_SLICE);
}

}  // namespace

AttentionParameters attention_sizes(const ops::Node& node) {
  const auto& op = std::get<ops::Attention>(node.op);
  const Shape& queries = node.inputs_of(op).queries.shape();
  const Shape& cache = node.inputs_of(op).cache.shape();
  const Tensor& pages = node.inputs_of(op).pages;
  return {.tokens = queries[0],
          .cache_heads = cache[1],
          .sharing = queries[1] / cache[1],
          .head_size = cache[2],
          .padded_size = round_up(cache[2], head_padding),
          .capacity = cache[0],
          .window = op.window,
          .limit = op.limit,
          .table_size = pages ? pages.shape()[0] : 0,
          .scale = op.scale,
          .has_sinks = node.inputs_of(op).sinks ? 1 : 0};
}

Tensor attention_parts(const ops::Node& node, std::int64_t unsplit_groups) {
  const AttentionParameters sizes = attention_sizes(node);
  const auto most = std::min<std::int64_t>(MAX_SPLITS, divide_up(sizes.window, KEY_TILE));
  const std::int64_t splits = parts_for(node.device(), unsplit_groups, most);
  return tensor::placeholder(
      {query_count(sizes), splits > 1 || sizes.has_sinks != 0 ? splits : 0, PART_HEADER + sizes.head_size},
      ElementType::f32, node.device());
}

AttentionSteps::AttentionSteps(const ops::Node& node, Tensor parts, Steps& steps)
    : parameters{attention_sizes(node)}, node_{&node}, parts_{std::move(parts)}, steps_{&steps} {
  const Steps::Check check = steps.add_check(
      [capacity = parameters.capacity](std::int32_t position) { return ops::position_past_cache(position, capacity); });
  parameters.splits = parts_ ? std::max<std::int64_t>(1, parts_.shape()[1]) : 1;
  parameters.has_parts = parts_ && parts_.shape()[1] > 0 ? 1 : 0;
  parameters.check = check.number;
  fault = check.fault;
}

void AttentionSteps::store() const {
  const auto in = node_->inputs_of<ops::Attention>();
  steps_->launch(steps_->kernel(File::attention, "store_in_cache", in.cache.type()),
                 parameters.tokens * parameters.cache_heads, parameters, in.keys, in.values, in.positions, in.pages,
                 in.starts, in.cache, fault);
}

void AttentionSteps::merge() const {
  if (parameters.has_parts == 0) return;
  const auto in = node_->inputs_of<ops::Attention>();
  steps_->launch(steps_->kernel(File::attention, "merge_splits", in.cache.type()), query_count(parameters), parameters,
                 parts_, in.sinks, node_->outputs[0]);
}

Tensor attention_workspace(const ops::Node& node) {
  return attention_parts(node, portable_groups(attention_sizes(node), usual_threads));
}

void lower(const ops::Attention& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const AttentionSteps attention{node, node.outputs[1], steps};
  attention.store();
  const SizedKernel attend = steps.kernel(File::attention, "attend", in.cache.type());
  steps.launch(attend, portable_groups(attention.parameters, attend.threads) * attention.parameters.splits,
               attention.parameters, in.queries, in.positions, in.pages, in.starts, in.cache, attention.destination());
  attention.merge();
}

}  // namespace ingot::gpu
