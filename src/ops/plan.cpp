#include "ops/plan.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "runtime/arithmetic.hpp"
#include "tensor/state.hpp"

namespace ingot::ops {
namespace {

using tensor::Storage;

/// A result that lives in the arena from the node that writes it to the last that reads it.
struct Tenant {
  Storage* storage;
  std::size_t first_node;
  std::size_t last_node;
  std::uint64_t offset = 0;
};

std::vector<Tenant> find_tenants(std::span<const Node> nodes) {
  std::vector<Tenant> tenants;
  std::unordered_map<const Storage*, std::size_t> index;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const Tensor& input : nodes[i].inputs) {
      const auto found = input ? index.find(&tensor::storage_of(input)) : index.end();
      if (found != index.end()) tenants[found->second].last_node = i;
    }
    for (const Tensor& output : nodes[i].outputs) {
      Storage& storage = tensor::storage_of(output);
      if (storage.has_memory()) continue;
      if (index.emplace(&storage, tenants.size()).second) tenants.push_back({&storage, i, i});
    }
  }
  return tenants;
}

/// Puts each tenant, in order of birth, into the first gap that fits. Returns the arena's size.
std::uint64_t assign_offsets(std::span<Tenant> tenants, std::uint64_t step) {
  const auto footprint = [step](const Tenant& tenant) { return round_up(tenant.storage->bytes(), step); };
  std::multimap<std::uint64_t, const Tenant*> alive;
  std::uint64_t size = 0;
  for (Tenant& tenant : tenants) {
    std::erase_if(alive, [&](const auto& entry) { return entry.second->last_node < tenant.first_node; });
    for (const auto& [offset, other] : alive) {
      if (tenant.offset + footprint(tenant) <= offset) break;
      tenant.offset = std::max(tenant.offset, offset + footprint(*other));
    }
    alive.emplace(tenant.offset, &tenant);
    size = std::max(size, tenant.offset + footprint(tenant));
  }
  return size;
}

/// Lends the tenants their places while the kernels are resolved, so that one that escapes has no stale value.
class Lease {
 public:
  Lease(std::span<const Tenant> tenants, const Buffer& arena) : tenants_{tenants} {
    for (const Tenant& tenant : tenants_) tenant.storage->borrow(arena.slice(tenant.offset, tenant.storage->bytes()));
  }
  ~Lease() {
    for (const Tenant& tenant : tenants_) tenant.storage->give_back();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

 private:
  std::span<const Tenant> tenants_;
};

}  // namespace

Plan::Plan(std::vector<Node> nodes, std::span<const Tensor> kept, Device device, const Backend& backend)
    : device_{device} {
  for (const Tensor& result : kept) {
    if (!tensor::storage_of(result).has_memory()) tensor::storage_of(result).allocate();
  }
  nodes_ = backend.prepare(std::move(nodes));
  std::vector<Tenant> tenants = find_tenants(nodes_);
  const std::uint64_t size = assign_offsets(tenants, alignment(ElementType::u64, device.type()));
  arena_ = Tensor::empty({static_cast<std::int64_t>(size)}, ElementType::u8, device);
  if (tensor::DryRun::active()) return;
  const Lease lease{tenants, tensor::storage_of(arena_).buffer()};
  executable_ = backend.compile(nodes_);
}

void Plan::prepare_replays() {
  if (executable_) executable_->prepare_replays();
}

void Plan::run() {
  if (executable_) executable_->run(Stream::current(device_));
}

}  // namespace ingot::ops
