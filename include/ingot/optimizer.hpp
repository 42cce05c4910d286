#pragma once

#include <cstdint>
#include <ingot/tape.hpp>
#include <ingot/tensor.hpp>
#include <memory>

// What changes tensors in place. Each such call is an op: it runs on the current stream, or is recorded into a Program.
// All that changes from step to step is kept on the device, so a recorded step can be replayed for ever.
namespace ingot {

class Parameters;

/// The share of the learning rate that each step takes. By default that is all of it.
struct Schedule {
  std::int64_t warmup_steps = 0;  ///< Step n of these, from 1, takes n / warmup_steps.
  std::int64_t total_steps = 0;   ///< If not 0, the steps from the warm-up to this one follow half a cosine downwards.
  double final_share = 0;         ///< Where the cosine ends, and later steps stay.
};

struct AdamWOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
  bool decays_vectors = true;    ///< If false, biases and the weights of norms do not decay.
  double max_gradient_norm = 0;  ///< If not 0, the gradients are scaled down together to at most this length.
  Schedule schedule{};
};

/// The last three are as for AdamW.
struct SgdOptions {
  double learning_rate = 1e-3;
  double momentum = 0;
  double weight_decay = 0;
  bool decays_vectors = true;
  double max_gradient_norm = 0;
  Schedule schedule{};
};

/// f32 scalars.
struct OptimizerStep {
  Tensor gradient_norm{};  ///< Before clipping.
  Tensor learning_rate{};
};

/// Updates f32 tensors of one device as PyTorch's optimizer of the same name does. Copies share the state. For one
/// thread at a time. An option out of its range throws Error (invalid_argument).
class Optimizer {
 public:
  /// A weight with no gradient stays as it is, though all share one count of steps. If the gradients' norm is not
  /// finite, nothing changes and the step does not count. Throws Error (invalid_argument) for a gradient that fits no
  /// weight.
  OptimizerStep step(const Gradients& gradients) const;

  /// The rate that the schedule takes its share of. It reaches recorded steps too, and is not part of `state`.
  void set_learning_rate(double rate) const;

  /// The count of steps and the running averages themselves, not copies: what `save_tensors` needs beside the weights.
  NamedTensors state() const;

  /// Copies in, from any device, the `state` of an optimizer of the same kind and weights. Throws Error
  /// (invalid_argument), and changes nothing, if it is not that.
  void restore(const NamedTensors& state) const;

 protected:
  struct State;

  explicit Optimizer(std::shared_ptr<const State> state) : state_{std::move(state)} {}

 private:
  std::shared_ptr<const State> state_;
};

class AdamW : public Optimizer {
 public:
  explicit AdamW(const NamedTensors& weights, const AdamWOptions& options = {});

  /// Of `parameters.trainable()`, so the layers must have been made.
  explicit AdamW(const Parameters& parameters, const AdamWOptions& options = {});
};

class Sgd : public Optimizer {
 public:
  explicit Sgd(const NamedTensors& weights, const SgdOptions& options = {});
  explicit Sgd(const Parameters& parameters, const SgdOptions& options = {});
};

/// Adds up the gradients of several batches for one step; a weight that had none gets zeros. Copies share the sums.
class GradientSum {
 public:
  /// Zeros in the shapes of these f32 tensors.
  explicit GradientSum(const NamedTensors& weights);

  /// Throws Error (invalid_argument), and adds nothing, for a gradient that fits no weight.
  void add(const Gradients& gradients) const;
  void clear() const;

  const Gradients& gradients() const noexcept { return sums_; }

 private:
  Gradients sums_;
};

}  // namespace ingot
