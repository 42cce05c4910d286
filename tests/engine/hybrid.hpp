#pragma once

#include "../../examples/hybrid/hybrid_model.hpp"
#include "support/models.hpp"

namespace ingot::test {

/// A ModelFolder that may also be "hybrid", the family of examples/hybrid.
inline ModelFolder any_model_folder(const std::string& name, const Json& config_changes = Json::object()) {
  hybrid::register_family();
  return ModelFolder{name, config_changes};
}

}  // namespace ingot::test
