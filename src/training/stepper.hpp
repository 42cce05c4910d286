#pragma once

#include <cstdint>
#include <functional>
#include <ingot/optimizer.hpp>
#include <ingot/program.hpp>
#include <ingot/training.hpp>
#include <optional>
#include <span>
#include <vector>

#include "ops/plan.hpp"
#include "training/examples.hpp"

namespace ingot::training {

/// The optimizer and the recorded passes of one member of a run.
class Stepper {
 public:
  /// Takes the memory for the largest batch. The options must outlive it.
  Stepper(const TrainableModel& model, const TrainingOptions& options, const AdamWOptions& adamw, const Batch& largest,
          bool recomputes);

  /// The weights and the optimizer's state themselves, under the names of a checkpoint.
  NamedTensors state() const;

  struct Outcome {
    float loss;  ///< This member's share of the mean.
    float gradient_norm;
    float learning_rate;
  };

  /// Asks for each of the step's batches by its number. `labels` counts those of the whole step, in the whole group.
  Outcome step(const std::function<Batch(std::int64_t)>& batch_at, std::int64_t labels);

  /// The mean over its labels, without dropout.
  float loss_of(const Batch& batch);

 private:
  struct Inputs {
    Tensor tokens;
    Tensor labels;
    Tensor seeds;
    Tensor share;  ///< Of the step's labels.
  };

  /// Batches of windows replay one. A packed batch has sizes of its own, and so gets its own.
  struct Pass {
    Inputs inputs;
    std::vector<Tensor> outputs;
    ops::Plan plan;
  };

  using Body = std::function<std::vector<Tensor>(const Inputs&)>;

  Tensor mean_loss(const Batch& batch, const Inputs& inputs, bool has_dropout) const;
  Pass record(const Batch& batch, bool recomputes, const Body& body);
  Pass record_gradients(const Batch& batch);
  static std::span<const Tensor> run(Pass& pass, const Batch& batch, double share);
  std::span<const Tensor> run_gradients(const Batch& batch, std::int64_t labels);
  void sum_over_group(const Gradients& sums) const;

  TrainableModel model_;
  const TrainingOptions* options_;
  bool recomputes_;
  AdamW optimizer_;
  std::optional<GradientSum> sum_;  ///< Without it a step has one batch, and `gradients_` is all of it.
  Tensor arena_;                    ///< Of all passes.
  std::optional<Pass> gradients_;
  std::optional<Program> update_;
};

}  // namespace ingot::training
