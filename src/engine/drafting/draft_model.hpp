#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/core.hpp"

namespace ingot::engine {

/// A smaller model that guesses how replies go on. It has a core of its own, with a shadow of each reply.
class DraftModel {
 public:
  /// The model must outlive it.
  DraftModel(const models::LoadedModel& model, const CoreSettings& settings);

  /// Drops the shadows of all but the running replies, and gives those that ask their replies' tokens. One whose
  /// tokens the model cannot read stops asking.
  void follow(std::span<const Chunk> running, std::vector<const SequenceState*>& asking);

  /// Takes a step, which adds a guess for each that asks. One that is still reading its prompt stops asking, and so do
  /// all after a failure. Returns the step's seconds unless it read a prompt.
  std::optional<double> guess(std::vector<const SequenceState*>& asking);

 private:
  void follow(const SequenceState& reply);
  std::map<const SequenceState*, TokenLogprob> likeliest_after(std::span<const Chunk> chunks);

  const ModelInfo* info_;
  std::int64_t context_;
  std::map<const SequenceState*, SequenceState> shadows_;  ///< By their replies.
  Core core_;
  bool has_guessed_ = false;  ///< Since `follow`.
  bool has_failed_ = false;
};

}  // namespace ingot::engine
