#pragma once

#include <cstdint>
#include <functional>
#include <ingot/optimizer.hpp>
#include <ingot/program.hpp>
#include <ingot/training.hpp>
#include <optional>
#include <span>
#include <vector>

namespace ingot::training {

/// Sequences of one length. Each label is the token after its input.
struct Batch {
  std::vector<std::int32_t> inputs;
  std::vector<std::int32_t> labels;
  std::vector<std::uint64_t> seeds;  ///< One for each sequence.
};

/// The optimizer and the Programs of one member of a run.
class Stepper {
 public:
  /// The options must outlive it.
  Stepper(const TrainableModel& model, const TrainingOptions& options, std::int64_t length, const AdamWOptions& adamw);

  /// The weights and the optimizer's state themselves, under the names of a checkpoint.
  NamedTensors state() const;

  struct Outcome {
    float loss;  ///< This member's share of the mean.
    float gradient_norm;
    float learning_rate;
  };

  /// Asks for each of the step's batches by its number.
  Outcome step(const std::function<Batch(std::int64_t)>& batch_at);

  /// Of one sequence, without dropout.
  float loss_of(const Batch& sequence);

 private:
  Program record_gradients(std::int64_t length) const;
  std::span<const Tensor> run_on(Program& program, const Batch& batch) const;
  void sum_over_group(const Gradients& sums) const;

  TrainableModel model_;
  const TrainingOptions* options_;
  AdamW optimizer_;
  std::optional<GradientSum> sum_;  ///< Without it a step has one batch, and `gradients_` is all of it.
  Program gradients_;
  std::optional<Program> update_;
  Program evaluation_;
};

}  // namespace ingot::training
