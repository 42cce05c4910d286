#pragma once

#include <cstdint>
#include <ingot/optimizer.hpp>
#include <ingot/training.hpp>

#include "training/dataset.hpp"
#include "training/saved_run.hpp"

namespace ingot::training {

/// Throws Error (invalid_argument) for what is wrong whatever the data.
void check_options(const TrainingOptions& options, const ModelSizes& sizes);

/// The options with their defaults filled in.
struct TrainingSchedule {
  /// Warns where the data is too short for the options to make sense.
  TrainingSchedule(const TrainableModel& model, const TrainingOptions& options, const Dataset& data);

  std::int64_t examples;  ///< In a step.
  std::int64_t steps;
  AdamWOptions adamw;
  Settings settings;
};

}  // namespace ingot::training
