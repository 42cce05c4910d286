#pragma once

#include <ingot/training.hpp>

namespace ingot::cli {

/// The processes that mpirun started, or this one alone. A process that ends before `finish` ends them all.
class MpiJob {
 public:
  /// Throws Error (unsupported) under a launcher whose processes it cannot join.
  MpiJob();

  const TrainingGroup& group() const { return group_; }

  /// This process among those on its machine.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }

  void finish() const;

 private:
  void* library_ = nullptr;
  TrainingGroup group_;
  int local_rank_;
  int local_size_;
};

}  // namespace ingot::cli
