#pragma once

#include <ingot/engine.hpp>
#include <vector>

#include "engine/generator.hpp"
#include "text/chat/prompt_writer.hpp"

namespace ingot::engine {

/// A request's tokens, and the kind of text that follows them.
struct Prompt {
  /// Throws Error for a request that the model cannot read.
  static Prompt of(const Request& request, const LanguageModel& model);

  std::vector<TokenId> tokens;
  TextKind kind;
};

/// That of the reply to the prompt which the writer has just given.
TextKind kind_of_reply(const chat::PromptWriter& writer, const Tokenizer& tokenizer, std::span<const TokenId> prompt,
                       std::optional<TokenId> end_of_turn, const GenerateOptions& options);

/// Throws Error (unsupported) if the model has none.
ChatTemplate template_of(const LanguageModel& model);

}  // namespace ingot::engine
