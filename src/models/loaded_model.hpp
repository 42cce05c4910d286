#pragma once

#include <ingot/error.hpp>
#include <ingot/language_model.hpp>
#include <ingot/model.hpp>
#include <memory>
#include <variant>

#include "models/generation_config.hpp"
#include "nn/caches.hpp"

namespace ingot {

struct LanguageModel::State {
  ModelInfo info;
  nn::CacheSizes cache_sizes;
  Device device;
  models::GenerationConfig generation;
  std::variant<Tokenizer, Error> tokenizer;
  std::variant<std::optional<ChatTemplate>, Error> chat_template;
  std::unique_ptr<const Model> model;
};

}  // namespace ingot
