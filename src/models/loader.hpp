#pragma once

#include <filesystem>
#include <functional>

#include "models/loaded_model.hpp"
#include "models/model_folder.hpp"

namespace ingot::models {

/// The adapter's if it has one, and else the model's.
std::optional<ChatTemplate> load_template(const std::filesystem::path& folder,
                                          const std::optional<std::filesystem::path>& adapter);

/// Builds a model twice: first in a dry run, which checks every tensor and counts the memory, then for real.
class Loader {
 public:
  /// Called within the dry run, to fill in the figures of the cache and the workspace.
  using Measure = std::function<void(const LoadedModel& model, ModelInfo& info)>;

  /// Makes the dry run. The options must outlive it. With no `measure` the model is wanted for its hidden states, and
  /// not for the next token.
  Loader(const std::filesystem::path& folder, const LoadOptions& options, bool random_weights, const Measure& measure);

  const ModelInfo& info() const { return loaded_.info; }
  bool is_causal() const { return loaded_.layout.is_causal; }

  /// Throws Error (out_of_memory), with the format that would fit, if the device has no room for the weights.
  void require_memory() const;

  /// It can also hand out the parameters, which know where each matrix came from.
  LoadedModel load(std::optional<Parameters>* parameters = nullptr) &&;

 private:
  ModelFolder::Built build(Weights format) const;
  void read_text_settings(LoadedModel& model, const std::optional<std::filesystem::path>& adapter) const;

  /// Records a pass of one token, which declares the state and shows the matrices that a token is multiplied by.
  void trace_pass();

  const LoadOptions* options_;
  ModelFolder folder_;
  bool is_stored_;
  bool needs_head_;
  LoadedModel loaded_;
};

}  // namespace ingot::models
