#pragma once

#include <ingot/graph.hpp>
#include <ingot/sampler.hpp>
#include <ingot/sequence.hpp>
#include <optional>

#include "base/access.hpp"
#include "models/device_sampler.hpp"
#include "runtime/faults.hpp"

namespace ingot::models {

/// Chooses the tokens that follow a sequence on a GPU. Each after the first is one run of a Graph, and one wait: the
/// Graph fetches the last token, its position and a random number from pinned memory, runs the model, samples, and
/// copies back the choice and any fault.
class DeviceChooser {
 public:
  /// The sequence must outlive it, and nothing else may change it after `first`.
  DeviceChooser(Sequence& sequence, const SamplerOptions& options);

  TokenId first();

  /// Appends the token that was chosen last, for which the context must have room.
  TokenId after(TokenId last);

 private:
  Graph record_step();

  detail::Access::State<Sequence>* sequence_;
  Device device_;
  DeviceSampler sampler_;
  Buffer inputs_;
  std::optional<Graph> step_;
  runtime::FaultReport faults_;  ///< Of the step's latest run.
};

}  // namespace ingot::models
