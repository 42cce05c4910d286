#pragma once

#include <ingot/trainable_model.hpp>
#include <string>

#include "models/model_folder.hpp"
#include "models/training/output_folder.hpp"

namespace ingot {

struct TrainableModel::State {
  models::ModelFolder folder;
  models::ModelFolder::Built built;
  NamedTensors weights;
  Weights format;
  std::optional<LoraOptions> lora;
  bool is_new;
  std::string name;

  void save_into(const training::OutputFolder& out) const;
};

}  // namespace ingot
