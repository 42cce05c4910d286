#include "ops/plan.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/arithmetic.hpp"
#include "tensor/state.hpp"

namespace ingot::ops {
namespace {

using tensor::Storage;

/// A result that lives in the arena from the node that writes it to the last that reads it.
struct Allocation {
  Storage* storage;
  std::size_t first_node;
  std::size_t last_node;
  std::uint64_t offset = 0;
};

std::vector<Allocation> find_allocations(std::span<const Node> nodes) {
  std::vector<Allocation> allocations;
  std::unordered_map<const Storage*, std::size_t> index;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const Tensor& input : nodes[i].inputs) {
      const auto found = input ? index.find(&tensor::storage_of(input)) : index.end();
      if (found != index.end()) allocations[found->second].last_node = i;
    }
    for (const Tensor& output : nodes[i].outputs) {
      Storage& storage = tensor::storage_of(output);
      if (storage.has_memory()) continue;
      if (index.emplace(&storage, allocations.size()).second) allocations.push_back({&storage, i, i});
    }
  }
  return allocations;
}

/// Puts each allocation, in order of birth, into the first gap that fits. Returns the arena's size.
std::uint64_t assign_offsets(std::span<Allocation> allocations, std::uint64_t step) {
  const auto footprint = [step](const Allocation& allocation) { return round_up(allocation.storage->bytes(), step); };
  std::multimap<std::uint64_t, const Allocation*> alive;
  std::uint64_t size = 0;
  for (Allocation& allocation : allocations) {
    std::erase_if(alive, [&](const auto& entry) { return entry.second->last_node < allocation.first_node; });
    for (const auto& [offset, other] : alive) {
      if (allocation.offset + footprint(allocation) <= offset) break;
      allocation.offset = std::max(allocation.offset, offset + footprint(*other));
    }
    alive.emplace(allocation.offset, &allocation);
    size = std::max(size, allocation.offset + footprint(allocation));
  }
  return size;
}

/// Lends the allocations their places while the kernels are resolved, so that one that escapes has no stale value.
class Lease {
 public:
  Lease(std::span<const Allocation> allocations, const Buffer& arena) : allocations_{allocations} {
    for (const Allocation& allocation : allocations_)
      allocation.storage->borrow(arena.slice(allocation.offset, allocation.storage->bytes()));
  }
  ~Lease() {
    for (const Allocation& allocation : allocations_) allocation.storage->give_back();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

 private:
  std::span<const Allocation> allocations_;
};

}  // namespace

Plan::Plan(std::vector<Node> nodes, std::span<const Tensor> kept, Device device, const Backend& backend,
           Tensor* shared_arena)
    : device_{device} {
  for (const Tensor& result : kept) {
    if (!tensor::storage_of(result).has_memory()) tensor::storage_of(result).allocate();
  }
  nodes_ = backend.prepare(std::move(nodes));
  std::vector<Allocation> allocations = find_allocations(nodes_);
  const std::uint64_t size = assign_offsets(allocations, alignment(ElementType::u64, device.type()));
  Tensor& arena = shared_arena ? *shared_arena : arena_;
  if (!arena || tensor::storage_of(arena).bytes() < size) {
    arena = {};  // Unless another plan holds it, the two are never in memory together.
    arena = Tensor::empty({static_cast<std::int64_t>(size)}, ElementType::u8, device);
  }
  arena_ = arena;
  if (tensor::DryRun::active()) return;
  const Lease lease{allocations, tensor::storage_of(arena_).buffer()};
  executable_ = backend.compile(nodes_);
}

void Plan::prepare_replays() {
  if (executable_) executable_->prepare_replays();
}

void Plan::run() {
  if (executable_) executable_->run(Stream::current(device_));
}

}  // namespace ingot::ops
