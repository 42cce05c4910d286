#pragma once

#include <ingot/trainable_model.hpp>
#include <string>

#include "models/model_folder.hpp"
#include "training/output_folder.hpp"

namespace ingot {

struct TrainableModel::State {
  models::ModelFolder folder;
  models::ModelFolder::Built built;
  NamedTensors weights;
  Weights format;
  std::optional<LoraOptions> lora;
  bool is_new;
  std::string name;
  std::string commit;                            ///< If that is a name on the hub.
  std::string base_digest;                       ///< With LoRA: of the weights as they were loaded.
  std::optional<std::filesystem::path> adapter;  ///< That it started from, in place of `lora`.
  std::string adapter_digest;

  bool is_adapted() const { return lora || adapter; }

  /// All that a saved folder holds beside the weights.
  training::SettingsFiles settings_files() const;

  /// Throws Error (bad_file) if saving would mix this model with another. In the folder of its own run it cannot.
  void require_room_in(const training::OutputFolder& out, const training::SettingsFiles& files) const;

  void save_weights(const std::filesystem::path& out) const;
};

}  // namespace ingot
