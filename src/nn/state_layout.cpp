#include "nn/state_layout.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "ops/backend.hpp"
#include "tensor/state.hpp"

namespace ingot::nn {

void StateDeclarations::add_cache(const Tensor& keys, const Tensor& values, const AttentionOptions& options) {
  layout_.is_causal = layout_.is_causal && options.causal;
  const std::optional<std::int64_t> window = options.window >= context_ ? std::nullopt : options.window;
  const auto is_same = [](const Tensor& a, const Tensor& b) {
    return &tensor::storage_of(a) == &tensor::storage_of(b) && a.shape() == b.shape();
  };
  for (const Cached& earlier : cached_) {
    if (is_same(earlier.keys, keys) && is_same(earlier.values, values) &&
        layout_.groups[layout_.layers[earlier.layer].group].window == window) {
      layout_.layer_of_call.push_back(earlier.layer);
      return;
    }
  }
  cached_.push_back({keys, values, layout_.layers.size()});
  const Shape shape = keys.shape().with(0, KvCache::page_tokens);
  add_layer({.window = window}, shape, cache_type_,
            ops::backend_for(keys.device()).cache_bytes({shape[0], shape[1], shape[2], cache_type_}));
}

void StateDeclarations::add_recurrent(const Shape& state) {
  add_layer({.is_recurrent = true}, state, ElementType::f32, storage_size(ElementType::f32, state.count()));
}

void StateDeclarations::add_length_limit(std::int64_t tokens) {
  require(layout_.short_length.value_or(tokens) == tokens, "is_longer_than: a model names {} tokens, and also {}",
          layout_.short_length.value_or(0), tokens);
  layout_.short_length = tokens;
}

void StateDeclarations::add_layer(const StateLayout::Group& kind, const Shape& shape, ElementType type,
                                  std::uint64_t page_bytes) {
  auto group = std::ranges::find_if(layout_.groups, [&](const StateLayout::Group& other) {
    return other.is_recurrent == kind.is_recurrent && other.window == kind.window;
  });
  if (group == layout_.groups.end()) group = layout_.groups.insert(group, kind);
  group->page_bytes += page_bytes;
  group->largest_part = std::max(group->largest_part, page_bytes);
  layout_.layer_of_call.push_back(layout_.layers.size());
  layout_.layers.push_back({static_cast<std::size_t>(group - layout_.groups.begin()), shape, type, page_bytes});
}

}  // namespace ingot::nn
