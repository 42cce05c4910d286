#pragma once

#include <cstdint>
#include <ingot/optimizer.hpp>
#include <ingot/training.hpp>

#include "models/training/saved_run.hpp"
#include "models/training/token_store.hpp"

namespace ingot::training {

/// Throws Error (invalid_argument) for what is wrong whatever the data.
void check_options(const TrainingOptions& options, const ModelSizes& sizes);

/// The options with their defaults filled in, and how the data is cut into windows.
struct Course {
  /// Warns where the data is too short for the options to make sense.
  Course(const TrainableModel& model, const TrainingOptions& options, const TokenStore& tokens);

  /// Its first token. The last window to train on overlaps the one before it, so that no token goes unused.
  std::int64_t start_of(std::int64_t window) const;

  std::int64_t length;
  std::int64_t trained_tokens;
  std::int64_t windows;    ///< To train on.
  std::int64_t held_out;   ///< The windows after those.
  std::int64_t sequences;  ///< In a step.
  std::int64_t steps;
  AdamWOptions adamw;
  Settings settings;
};

}  // namespace ingot::training
