#pragma once

#include <cstdint>
#include <ingot/sequence.hpp>
#include <ingot/tensor.hpp>
#include <vector>

#include "models/runner.hpp"

namespace ingot {

struct Sequence::State {
  explicit State(LanguageModel loaded);

  void grow(std::int64_t capacity);

  /// Grows the cache to hold `size` tokens, and to twice its size if the context allows.
  void grow_for(std::int64_t size);

  void forget_logits();

  /// Reads the unread tokens.
  void catch_up(const Monitor& monitor);

  /// Sequence::logits, left on the model's device. No token may be unread.
  const Tensor& device_logits();

  /// For the last `count` tokens. The rows of `hidden` end with theirs.
  void predict(const Tensor& hidden, std::int64_t count, const AppendOptions& options) const;

  LanguageModel owner;
  const Model& model;
  models::Runner runner;
  std::vector<TokenId> tokens;
  std::int64_t unread = 0;    ///< How many of the last tokens the caches lack.
  std::int64_t furthest = 0;  ///< The most tokens that the caches had taken when some were cut off.
  Tensor logits;              ///< Of the last token; null if they must be computed again.
  std::vector<float> host_logits;
  bool logits_are_on_host = false;
};

}  // namespace ingot
