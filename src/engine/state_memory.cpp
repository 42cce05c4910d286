#include "engine/state_memory.hpp"

#include <ingot/ops.hpp>
#include <ingot/stream.hpp>

#include "runtime/memory.hpp"
#include "tensor/state.hpp"

namespace ingot::engine {

StateMemory::StateMemory(const nn::StateLayout& layout, Device device)
    : layout_{&layout}, device_{device}, layers_(layout.layers.size()), capacities_(layout.groups.size()) {}

std::uint64_t StateMemory::bytes() const {
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < capacities_.size(); ++i) total += capacities_[i] * layout_->groups[i].page_bytes;
  return total;
}

void StateMemory::grow(std::size_t group, std::int64_t pages) {
  const bool is_recurrent = layout_->groups[group].is_recurrent;
  const bool is_real = !tensor::DryRun::active();
  if (is_real) {
    runtime::require_free_memory(device_, (pages - capacities_[group]) * layout_->groups[group].page_bytes,
                                 is_recurrent ? fmt::format("a cache of {} recurrent states", pages)
                                              : fmt::format("a KV cache of {} tokens", pages * KvCache::page_tokens));
  }
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const nn::StateLayout::Layer& layer = layout_->layers[i];
    if (layer.group != group) continue;
    const Shape shape = layer.shape.with(0, layer.shape[0] * pages);
    const std::uint64_t bytes = Shape{pages, static_cast<std::int64_t>(layer.page_bytes)}.count();
    const Tensor larger = is_recurrent ? tensor::placeholder(shape, layer.type, device_)
                                       : tensor::packed_placeholder(shape, layer.type, device_, bytes);
    // A GPU's kernels read the padding of a head. The CPU's read no place that was not written, so there the system
    // commits a page only when it is first used.
    device_ == Device::cpu() ? tensor::storage_of(larger).allocate() : tensor::allocate_zeros(larger);
    if (const std::uint64_t old_bytes = capacities_[group] * layer.page_bytes; is_real && old_bytes > 0) {
      Stream::current(device_).copy(tensor::storage_of(larger).buffer().slice(0, old_bytes),
                                    tensor::storage_of(layers_[i]).buffer().slice(0, old_bytes));
    }
    layers_[i] = larger;
  }
  capacities_[group] = pages;
}

void StateMemory::commit_ahead(std::size_t group, std::int64_t pages) const {
  constexpr std::uint64_t huge_page_bytes = std::uint64_t{2} << 20;
  for (std::size_t i = 0; i < layers_.size() && device_ == Device::cpu(); ++i) {
    if (layout_->layers[i].group != group) continue;
    const Buffer& all = tensor::storage_of(layers_[i]).buffer();
    const std::uint64_t offset = pages * layout_->layers[i].page_bytes + huge_page_bytes * i / layers_.size();
    if (offset < all.size()) Stream::current(device_).fill(all.slice(offset, 1), std::byte{});
  }
}

void StateMemory::copy(const PageCopy& pages) const {
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    if (layout_->layers[i].group != pages.group) continue;
    const std::uint64_t bytes = layout_->layers[i].page_bytes;
    const Buffer& all = tensor::storage_of(layers_[i]).buffer();
    Stream::current(device_).copy(all.slice(pages.to * bytes, bytes), all.slice(pages.from * bytes, bytes));
  }
}

}  // namespace ingot::engine
