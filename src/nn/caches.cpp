#include "nn/caches.hpp"

#include <algorithm>

#include "base/access.hpp"
#include "base/fail.hpp"
#include "tensor/state.hpp"

namespace ingot::nn {
namespace {

std::uint64_t bytes_of(const KvCache& cache) { return tensor::storage_of(detail::Access::state(cache)).bytes(); }

}  // namespace

std::uint64_t CacheSizes::bytes_for(std::int64_t capacity) const {
  std::uint64_t bytes = 0;
  for (const Layer& layer : layers) bytes += layer.token_bytes * std::min(capacity, layer.most_tokens);
  return bytes;
}

const KvCache& Caches::of_layer(std::size_t index, const Tensor& keys, std::optional<std::int64_t> window) {
  if (index == layers_.size()) {
    layers_.push_back(
        {KvCache{{capacity_for(window, capacity_), keys.shape()[1], keys.shape()[2], type_}, keys.device()}, window});
  }
  require(layers_[index].window == window, "attend: call {} has another window than in the pass before", index + 1);
  return layers_[index].cache;
}

void Caches::grow(std::int64_t capacity) {
  for (auto& [cache, window] : layers_) {
    const std::int64_t wanted = capacity_for(window, capacity);
    if (wanted > cache.options().capacity) cache = cache.grown(wanted);
  }
  capacity_ = capacity;
}

bool Caches::serves(std::int64_t position, std::int64_t end) const {
  return std::ranges::all_of(layers_, [=](const Layer& layer) {
    const std::int64_t first_seen = layer.window ? std::max<std::int64_t>(0, position + 1 - *layer.window) : 0;
    return first_seen >= end - layer.cache.options().capacity;
  });
}

std::uint64_t Caches::bytes() const {
  std::uint64_t bytes = 0;
  for (const Layer& layer : layers_) bytes += bytes_of(layer.cache);
  return bytes;
}

CacheSizes Caches::sizes() const {
  CacheSizes sizes;
  for (const Layer& layer : layers_) {
    const std::int64_t tokens = layer.cache.options().capacity;
    sizes.layers.push_back({bytes_of(layer.cache) / tokens, tokens});
  }
  return sizes;
}

std::int64_t Caches::capacity_for(std::optional<std::int64_t> window, std::int64_t length) const {
  return window && *window < length ? std::min(length, KvCache::ring_capacity(*window, max_chunk_)) : length;
}

}  // namespace ingot::nn
