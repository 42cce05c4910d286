#pragma once

#include <ingot/training.hpp>

#include "training/output_folder.hpp"

namespace ingot::training {

/// The output folder of a run, with every reason to refuse it found before the first step.
class RunFolder {
 public:
  /// Throws Error (bad_file), also if the run would replace a file that it reads.
  RunFolder(const TrainableModel& model, const TrainingOptions& options);

  void save_model();

 private:
  TrainableModel model_;
  SettingsFiles files_;
  OutputFolder folder_;
};

}  // namespace ingot::training
