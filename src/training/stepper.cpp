#include "training/stepper.hpp"

#include <algorithm>
#include <ingot/losses.hpp>
#include <ingot/ops.hpp>
#include <ingot/stream.hpp>

namespace ingot::training {
namespace {

std::vector<TensorSpec> batch_specs(std::int64_t sequences, std::int64_t length) {
  const TensorSpec tokens{{sequences, length}, ElementType::i32};
  return {tokens, tokens, {{sequences}, ElementType::u64}};
}

float scalar_of(const Tensor& tensor) { return tensor.to_vector().front(); }

}  // namespace

Stepper::Stepper(const TrainableModel& model, const TrainingOptions& options, std::int64_t length,
                 const AdamWOptions& adamw)
    : model_{model},
      options_{&options},
      optimizer_{model.weights(), adamw},
      sum_{options.accumulate > 1 || options.group.size > 1 ? std::optional{GradientSum{model.weights()}}
                                                            : std::nullopt},
      gradients_{record_gradients(length)},
      evaluation_{batch_specs(1, length),
                  [&](std::span<const Tensor> in) { return std::vector{cross_entropy(model.logits(in[0]), in[1])}; },
                  model.device()} {
  if (!sum_) return;
  const auto update = [this](std::span<const Tensor> /*inputs*/) {
    const OptimizerStep step = optimizer_.step(sum_->gradients());
    sum_->clear();
    return std::vector{step.gradient_norm, step.learning_rate};
  };
  update_.emplace(std::vector<TensorSpec>{}, update, model.device());
}

Program Stepper::record_gradients(std::int64_t length) const {
  const auto body = [this](std::span<const Tensor> in) -> std::vector<Tensor> {
    const Tape tape;
    const Tensor loss = cross_entropy(model_.logits(in[0], {.seeds = options_->dropout ? in[2] : Tensor{}}), in[1]);
    if (!sum_) {
      const OptimizerStep step = optimizer_.step(tape.gradients(loss));
      return {loss, step.gradient_norm, step.learning_rate};
    }
    const Tensor share = loss * (1 / static_cast<float>(options_->accumulate * options_->group.size));
    sum_->add(tape.gradients(share));
    return {share};
  };
  return {batch_specs(options_->batch, length), body, model_.device()};
}

NamedTensors Stepper::state() const {
  NamedTensors all;
  for (const auto& [name, weight] : model_.weights()) all["weights." + name] = weight;
  for (const auto& [name, tensor] : optimizer_.state()) all["optimizer." + name] = tensor;
  return all;
}

Stepper::Outcome Stepper::step(const std::function<Batch(std::int64_t)>& batch_at) {
  if (!sum_ || !update_) {
    const std::span results = run_on(gradients_, batch_at(0));
    return {scalar_of(results[0]), scalar_of(results[1]), scalar_of(results[2])};
  }
  float loss = 0;
  for (std::int64_t i = 0; i < options_->accumulate; ++i) loss += scalar_of(run_on(gradients_, batch_at(i))[0]);
  if (options_->group.size > 1) sum_over_group(sum_->gradients());
  const std::span results = update_->run({});
  return {loss, scalar_of(results[0]), scalar_of(results[1])};
}

float Stepper::loss_of(const Batch& sequence) { return scalar_of(run_on(evaluation_, sequence)[0]); }

std::span<const Tensor> Stepper::run_on(Program& program, const Batch& batch) const {
  const Shape shape{std::ssize(batch.seeds), std::ssize(batch.inputs) / std::ssize(batch.seeds)};
  const Device device = model_.device();
  return program.run({Tensor::from(batch.inputs, shape, device), Tensor::from(batch.labels, shape, device),
                      Tensor::from(batch.seeds, {shape[0]}, device)});
}

void Stepper::sum_over_group(const Gradients& sums) const {
  std::vector<float> staging(std::size_t{1} << 20);
  const Stream stream = Stream::current(model_.device());
  for (const auto& [name, total] : sums) {
    const auto count = static_cast<std::size_t>(total.shape().count());
    for (std::size_t done = 0; done < count; done += staging.size()) {
      const std::span part = std::span{staging}.first(std::min(staging.size(), count - done));
      const Buffer place = total.buffer().slice(done * sizeof(float), part.size_bytes());
      stream.copy(part, place);
      options_->group.sum({part});
      stream.copy(place, std::span<const float>{part});
    }
  }
}

}  // namespace ingot::training
