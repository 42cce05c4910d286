#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/training.hpp>
#include <string>
#include <vector>

#include "training/dialogue_encoder.hpp"
#include "training/token_store.hpp"

namespace ingot::training {

/// Where a conversation's MarkedTokens lie in a store.
struct StoredConversation {
  std::int64_t first = 0;
  std::vector<std::int64_t> lengths;  ///< Of its sequences.
  std::int64_t labels = 0;            ///< The tokens to predict.
};

/// All the documents or all the conversations of a file, one after another, as the model's tokens.
class TokenizedData {
 public:
  /// Keeps the tokens in `options.out`. Throws Error: bad_file, unsupported, context_full or cancelled.
  TokenizedData(const TrainableModel& model, const TrainingOptions& options, std::filesystem::path file);

  const std::filesystem::path& file() const { return file_; }
  const TokenStore& tokens() const { return tokens_; }

  /// Empty for text.
  const std::vector<StoredConversation>& conversations() const { return conversations_; }

  /// Tells other data from this, and checkpoints hold it. Of conversations it covers the records and the replies'
  /// tokens, since many templates write today's date into a prompt.
  std::string description() const;

  /// What the model expects at the start of a sequence.
  const std::vector<TokenId>& start_tokens() const { return start_tokens_; }

  /// Whether this may be the data of which a checkpoint of format 1 has counted so many tokens.
  bool could_have_counted(std::int64_t count) const;

 private:
  class Reader;

  std::filesystem::path file_;
  TokenStore tokens_;
  std::vector<StoredConversation> conversations_;
  std::vector<TokenId> start_tokens_;
  std::uint64_t digest_of_conversations_ = 0;
  std::int64_t leeway_ = 0;
};

}  // namespace ingot::training
