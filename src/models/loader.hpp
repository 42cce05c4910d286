#pragma once

#include <filesystem>
#include <functional>

#include "models/loaded_model.hpp"
#include "models/model_folder.hpp"

namespace ingot::models {

/// Builds a model twice: first in a dry run, which checks every tensor and counts the memory, then for real.
class Loader {
 public:
  /// Called within the dry run, to fill in the figures of the cache and the workspace.
  using Measure = std::function<void(const LoadedModel& model, ModelInfo& info)>;

  /// Makes the dry run. The options must outlive it.
  Loader(const std::filesystem::path& folder, const LoadOptions& options, bool random_weights, const Measure& measure);

  const ModelInfo& info() const { return loaded_.info; }

  LoadedModel load() &&;

 private:
  ModelFolder::Built build() const;

  /// Records a pass of one token, which declares the state and shows the matrices that a token is multiplied by.
  void trace_pass();

  const LoadOptions* options_;
  ModelFolder folder_;
  bool is_stored_;
  LoadedModel loaded_;
};

}  // namespace ingot::models
