#pragma once

#include <cstdint>
#include <ingot/sequence.hpp>
#include <optional>
#include <span>
#include <vector>

#include "engine/core.hpp"
#include "engine/generator.hpp"

namespace ingot {

/// A sequence that has an engine's core to itself, and takes the steps on its caller's thread.
struct Sequence::State {
  explicit State(LanguageModel loaded);

  /// Sequence::generate for any kind of text. If `message` is not null, it gets the text as the assistant's.
  Generation generate(std::span<const TokenId> tokens, const GenerateOptions& options, const TokenCallback& on_token,
                      const engine::TextKind& kind = {}, Message* message = nullptr);

  /// Makes room for `size` tokens, and for twice as many as before if the context allows.
  void grow_for(std::int64_t size);

  /// Keeps the state of at most `size` tokens.
  void rewind(std::int64_t size);

  /// Takes steps until the first `end` tokens are stored, with logits from `sequence.first_logits` on.
  void read(std::int64_t end, const AppendOptions& options);

  LanguageModel model;
  engine::Core core;
  engine::SequenceState sequence;
  std::int64_t capacity = 0;
  std::optional<std::int64_t> logit_row;  ///< Where the runner has the last token's logits, if it does.
  std::vector<float> logits;
  bool logits_are_read = false;
};

}  // namespace ingot
