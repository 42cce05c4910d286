#pragma once

#include <cstdint>
#include <ingot/training.hpp>
#include <vector>

#include "training/token_store.hpp"

namespace ingot::training {

/// All the documents of a run's data, one after another, as the model's tokens.
class TokenizedData {
 public:
  /// Reads `options.data`, and keeps the tokens in `options.out`. Throws Error: bad_file or cancelled.
  TokenizedData(const TrainableModel& model, const TrainingOptions& options);

  const TokenStore& tokens() const { return tokens_; }

  /// What the model expects at the start of a sequence.
  const std::vector<TokenId>& start_tokens() const { return start_tokens_; }

  /// Whether this may be the data of which a checkpoint of format 1 has counted so many tokens.
  bool could_have_counted(std::int64_t count) const;

 private:
  TokenStore tokens_;
  std::vector<TokenId> start_tokens_;
  std::int64_t leeway_ = 0;
};

}  // namespace ingot::training
