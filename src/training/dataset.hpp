#pragma once

#include <ingot/training.hpp>
#include <memory>
#include <optional>
#include <string>

#include "training/examples.hpp"
#include "training/tokenized_data.hpp"

namespace ingot::training {

/// Some of the examples of a file: `count` of them, `stride` apart.
struct Selection {
  const Examples* examples;
  std::int64_t first;
  std::int64_t count;
  std::int64_t stride = 1;
};

/// All the data of a run.
class Dataset {
 public:
  /// Reads `options.data` and `options.eval`, and throws as TokenizedData and Windows do.
  Dataset(const TrainableModel& model, const TrainingOptions& options);

  const TokenizedData& tokenized() const { return data_; }
  const Examples& examples() const { return *examples_; }

  /// The length of a window, or the limit for a conversation.
  std::int64_t context() const { return context_; }

  Selection held_out() const;

  /// The same few hundred tokens or more each time, from all parts of the training data.
  Selection sample() const;

  /// Tells other data from this. Checkpoints hold it.
  std::string description() const;

 private:
  TokenizedData data_;
  std::optional<TokenizedData> eval_data_;
  std::int64_t context_;
  std::unique_ptr<const Examples> examples_;
  std::unique_ptr<const Examples> eval_examples_;
};

}  // namespace ingot::training
