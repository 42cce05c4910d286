#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "ops/backend.hpp"

namespace ingot::ops {

/// Nodes that are ready to run. Results in `kept` get memory of their own, and the others share one arena.
class Plan {
 public:
  /// Plans that never run at once may share an arena. If it is null or too small, a new one takes its place.
  Plan(std::vector<Node> nodes, std::span<const Tensor> kept, Device device, const Backend& backend,
       Tensor* shared_arena = nullptr);
  Plan(std::vector<Node> nodes, std::span<const Tensor> kept, Device device)
      : Plan{std::move(nodes), kept, device, backend_for(device)} {}

  /// Spends time now to make each run cheaper.
  void prepare_replays();

  /// On the current stream.
  void run();

 private:
  Device device_;
  std::vector<Node> nodes_;  ///< They keep the operands alive.
  Tensor arena_;
  std::unique_ptr<Executable> executable_;  ///< Null in a dry run.
};

}  // namespace ingot::ops
