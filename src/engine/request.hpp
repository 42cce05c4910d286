#pragma once

#include <ingot/engine.hpp>
#include <vector>

#include "engine/generator.hpp"

namespace ingot::engine {

/// A request's tokens, and the kind of text that follows them.
struct Prompt {
  /// Throws Error for a request that the model cannot read.
  static Prompt of(const Request& request, const LanguageModel& model);

  std::vector<TokenId> tokens;
  TextKind kind;
};

/// Throws Error (unsupported) if the model has none.
ChatTemplate template_of(const LanguageModel& model);

}  // namespace ingot::engine
