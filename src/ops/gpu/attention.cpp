// Attention stores the new keys and values, then attends. When that makes too few groups, as for one token, the keys
// are split too and a last kernel merges the parts.
#include "ops/gpu/lowering.hpp"
#include "tensor/state.hpp"

namespace ingot::gpu {
namespace {

/// Each thread that merges goes through all of them.
constexpr std::int64_t most_splits = 32;

AttentionParameters sizes_of(const ops::Node& node) {
  const Shape& queries = node.inputs[0].shape();
  const Shape& cache = node.inputs[4].shape();
  return {.tokens = queries[0],
          .cache_heads = cache[1],
          .sharing = queries[1] / cache[1],
          .head_size = cache[2],
          .padded_size = round_up(cache[2], head_padding),
          .capacity = cache[0]};
}

std::int64_t unsplit_groups(const AttentionParameters& sizes, std::int64_t threads) {
  return divide_up(sizes.tokens * sizes.sharing, threads / QUERY_LANES) * sizes.cache_heads *
         divide_up(sizes.head_size, HEAD_SLICE);
}

}  // namespace

Tensor attention_workspace(const ops::Node& node) {
  const AttentionParameters sizes = sizes_of(node);
  const std::int64_t most = std::min(most_splits, divide_up(sizes.capacity, KEY_TILE));
  const std::int64_t splits = parts_for(node.device(), unsplit_groups(sizes, usual_threads), most);
  const std::int64_t queries = sizes.tokens * sizes.cache_heads * sizes.sharing;
  return tensor::placeholder({queries, splits > 1 ? splits : 0, PART_HEADER + sizes.head_size}, ElementType::f32,
                             node.device());
}

void lower(const ops::Attention& op, const ops::Node& node, Steps& steps) {
  const Tensor& positions = node.inputs[3];
  const Tensor& cache = node.inputs[4];
  const Tensor& out = node.outputs[0];
  const Tensor& parts = node.outputs[1];
  AttentionParameters parameters = sizes_of(node);
  const Steps::Check check = steps.add_check(
      [capacity = parameters.capacity](std::int32_t position) { return ops::position_past_cache(position, capacity); });
  parameters.splits = std::max<std::int64_t>(1, parts.shape()[1]);
  parameters.scale = op.scale;
  parameters.check = check.number;

  steps.launch(steps.kernel(File::attention, "store_in_cache", cache.type()),
               parameters.tokens * parameters.cache_heads, parameters, node.inputs[1], node.inputs[2], positions, cache,
               check.fault);
  const SizedKernel attend = steps.kernel(File::attention, "attend", cache.type());
  steps.launch(attend, unsplit_groups(parameters, attend.threads) * parameters.splits, parameters, node.inputs[0],
               positions, cache, parameters.splits > 1 ? parts : out);
  if (parameters.splits == 1) return;
  const SizedKernel merge = steps.kernel(File::attention, "merge_splits", cache.type());
  steps.launch(merge, merge.groups_for(out.shape().count()), parameters, parts, out);
}

}  // namespace ingot::gpu
