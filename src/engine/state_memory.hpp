#pragma once

#include <cstdint>
#include <ingot/tensor.hpp>
#include <span>
#include <vector>

#include "engine/step.hpp"
#include "nn/state_layout.hpp"

namespace ingot::engine {

/// The memory of the pool's pages: a tensor for each layer, which grows.
class StateMemory {
 public:
  /// The layout must outlive it.
  StateMemory(const nn::StateLayout& layout, Device device);

  std::span<const Tensor> layers() const { return layers_; }
  std::int64_t capacity(std::size_t group) const { return capacities_[group]; }
  std::uint64_t bytes() const;

  /// Keeps the contents. A layer's old tensor is freed before the next layer grows, unless a Program still holds it.
  /// Throws Error (out_of_memory).
  void grow(std::size_t group, std::int64_t pages);

  /// On the CPU: has the system commit memory beyond the first `pages`, each layer at another distance. Otherwise all
  /// layers come to a fresh huge page in one step, which then waits for them all to be cleared.
  void commit_ahead(std::size_t group, std::int64_t pages) const;

  void copy(const PageCopy& pages) const;

 private:
  const nn::StateLayout* layout_;
  Device device_;
  std::vector<Tensor> layers_;
  std::vector<std::int64_t> capacities_;
};

}  // namespace ingot::engine
