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
  std::int64_t width = 0;    ///< Of a hidden state.
  std::int64_t outputs = 0;  ///< Of the head, for each row.
  models::GenerationConfig generation;
  std::shared_ptr<const Model> model;
  std::variant<Tokenizer, Error> tokenizer = Error{ErrorCode::unsupported, "a dry run has no tokenizer"};
  std::variant<std::optional<ChatTemplate>, Error> chat_template;
  bool has_experts = false;
  bool drops_rows = false;  ///< It calls Context::needed_rows.
  bool drafts = false;
  std::shared_ptr<const State> draft_model;
  bool stacks_adapters = false;
  std::int32_t adapter = -1;  ///< The one of the stacks that it applies.
  std::map<std::string, std::shared_ptr<const State>, std::less<>> adapted{};  ///< This with each, if it applies none.
};

namespace models {

using LoadedModel = detail::Access::State<LanguageModel>;

template <class T>
const T& value_or_throw(const std::variant<T, Error>& part) {
  if (const auto* reason = std::get_if<Error>(&part)) throw Error{*reason};
  return std::get<T>(part);
}

inline const LoadedModel& loaded(const LanguageModel& model) { return *detail::Access::state(model); }

}  // namespace models
}  // namespace ingot
