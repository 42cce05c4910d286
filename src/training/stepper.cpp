#include "training/stepper.hpp"

#include <algorithm>
#include <array>
#include <ingot/losses.hpp>
#include <ingot/ops.hpp>
#include <ingot/stream.hpp>

#include "ops/dispatch.hpp"
#include "ops/fusion.hpp"
#include "ops/recomputation.hpp"

namespace ingot::training {
namespace {

float scalar_of(const Tensor& tensor) { return tensor.to_vector().front(); }

bool is_packed(const Batch& batch) { return !batch.lengths.empty(); }

}  // namespace

Stepper::Stepper(const TrainableModel& model, const TrainingOptions& options, const AdamWOptions& adamw,
                 const Batch& largest, bool recomputes)
    : model_{model},
      options_{&options},
      recomputes_{recomputes},
      optimizer_{model.weights(), adamw},
      sum_{options.accumulate > 1 || options.group.size > 1 ? std::optional{GradientSum{model.weights()}}
                                                            : std::nullopt} {
  Pass& pass = gradients_.emplace(record_gradients(largest));
  if (!is_packed(largest)) pass.plan.prepare_replays();
  if (!sum_) return;
  const auto update = [this](std::span<const Tensor> /*inputs*/) {
    const OptimizerStep step = optimizer_.step(sum_->gradients());
    sum_->clear();
    return std::vector{step.gradient_norm, step.learning_rate};
  };
  update_.emplace(std::vector<TensorSpec>{}, update, model.device());
}

Tensor Stepper::mean_loss(const Batch& batch, const Inputs& inputs, bool has_dropout) const {
  const Tensor rows = is_packed(batch) ? Tensor::from(batch.rows, {std::ssize(batch.rows)}, model_.device()) : Tensor{};
  const PassOptions pass{.seeds = has_dropout ? inputs.seeds : Tensor{}, .lengths = batch.lengths, .rows = rows};
  return cross_entropy(model_.logits(inputs.tokens, pass), inputs.labels);
}

/// The body's first result is the loss.
Stepper::Pass Stepper::record(const Batch& batch, bool recomputes, const Body& body) {
  const Device device = model_.device();
  const std::int64_t rows = is_packed(batch) ? 1 : std::ssize(batch.seeds);
  const Shape shape{rows, std::ssize(batch.inputs) / rows};
  const Inputs inputs{
      Tensor::empty(shape, ElementType::i32, device),
      Tensor::empty(is_packed(batch) ? Shape{std::ssize(batch.labels)} : shape, ElementType::i32, device),
      Tensor::empty({rows}, ElementType::u64, device), Tensor::scalar(1, device)};
  const Tape::Pause outer_tapes;
  ops::Recording recording{device};
  const std::vector<Tensor> outputs = body(inputs);
  std::vector<ops::Node> nodes = ops::fuse(recording.take_nodes(), outputs);
  if (recomputes) nodes = ops::with_recomputation(std::move(nodes), outputs.front());
  return {inputs, outputs, {std::move(nodes), outputs, device, ops::backend_for(device), &arena_}};
}

Stepper::Pass Stepper::record_gradients(const Batch& batch) {
  return record(batch, recomputes_, [&](const Inputs& inputs) -> std::vector<Tensor> {
    const Tape tape;
    const Tensor loss = mean_loss(batch, inputs, options_->dropout);
    if (!sum_) {
      const OptimizerStep step = optimizer_.step(tape.gradients(loss));
      return {loss, step.gradient_norm, step.learning_rate};
    }
    const Tensor share = loss * inputs.share;
    sum_->add(tape.gradients(share));
    return {share};
  });
}

NamedTensors Stepper::state() const {
  NamedTensors all;
  for (const auto& [name, weight] : model_.weights()) all["weights." + name] = weight;
  for (const auto& [name, tensor] : optimizer_.state()) all["optimizer." + name] = tensor;
  return all;
}

Stepper::Outcome Stepper::step(const std::function<Batch(std::int64_t)>& batch_at, std::int64_t labels) {
  if (!sum_ || !update_) {
    const std::span results = run_gradients(batch_at(0), labels);
    return {scalar_of(results[0]), scalar_of(results[1]), scalar_of(results[2])};
  }
  float loss = 0;
  const Gradients& sums = sum_->gradients();
  Program& update = *update_;
  for (std::int64_t i = 0; i < options_->accumulate; ++i) loss += scalar_of(run_gradients(batch_at(i), labels)[0]);
  if (options_->group.size > 1) sum_over_group(sums);
  const std::span results = update.run({});
  return {loss, scalar_of(results[0]), scalar_of(results[1])};
}

float Stepper::loss_of(const Batch& batch) {
  Pass pass = record(batch, /*recomputes=*/false, [&](const Inputs& inputs) {
    return std::vector{mean_loss(batch, inputs, /*has_dropout=*/false)};
  });
  return scalar_of(run(pass, batch, 1)[0]);
}

std::span<const Tensor> Stepper::run_gradients(const Batch& batch, std::int64_t labels) {
  if (is_packed(batch)) gradients_.reset();
  return run(gradients_ ? *gradients_ : gradients_.emplace(record_gradients(batch)), batch,
             static_cast<double>(batch.labels.size()) / static_cast<double>(labels));
}

std::span<const Tensor> Stepper::run(Pass& pass, const Batch& batch, double share) {
  const Inputs& inputs = pass.inputs;
  inputs.tokens.write(batch.inputs);
  inputs.labels.write(batch.labels);
  inputs.seeds.write(std::span{batch.seeds}.first(inputs.seeds.shape().count()));
  inputs.share.write(std::array{static_cast<float>(share)});
  pass.plan.run();
  return pass.outputs;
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
