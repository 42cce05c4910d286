#pragma once

#include <ingot/error.hpp>
#include <ingot/language_model.hpp>
#include <ingot/model.hpp>
#include <memory>
#include <variant>

#include "models/generation_config.hpp"

namespace ingot {

struct LanguageModel::State {
  ModelInfo info;
  Device device;
  models::GenerationConfig generation;
  std::variant<Tokenizer, Error> tokenizer;
  std::unique_ptr<const Model> model;
};

}  // namespace ingot
