#pragma once

#include <ingot/error.hpp>
#include <ingot/language_model.hpp>
#include <ingot/model.hpp>
#include <memory>
#include <variant>

#include "base/access.hpp"
#include "models/generation_config.hpp"
#include "nn/state_layout.hpp"

namespace ingot {

struct LanguageModel::State {
  ModelInfo info;
  Device device;
  nn::StateLayout layout;
  std::int64_t width = 0;  ///< Of a hidden state.
  models::GenerationConfig generation;
  std::unique_ptr<const Model> model;
  std::variant<Tokenizer, Error> tokenizer = Error{ErrorCode::unsupported, "a dry run has no tokenizer"};
  std::variant<std::optional<ChatTemplate>, Error> chat_template;
};

namespace models {

using LoadedModel = detail::Access::State<LanguageModel>;

inline const LoadedModel& loaded(const LanguageModel& model) { return *detail::Access::state(model); }

}  // namespace models
}  // namespace ingot
