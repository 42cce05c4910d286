#include <array>
#include <cmath>
#include <ingot/custom_op.hpp>
#include <ingot/ops.hpp>
#include <ingot/optimizer.hpp>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "ops/dispatch.hpp"
#include "ops/step_controls.h"
#include "step_controls.kernel.hpp"

namespace ingot {
namespace {

constexpr double largest_float = std::numeric_limits<float>::max();

float checked_option(std::string_view name, double value, double bound = largest_float) {
  require(value >= 0 && value < bound, "optimizer: {} is {}, but must be {}", name, value,
          bound == largest_float ? "finite and not negative" : fmt::format("from 0 to below {}", bound));
  return static_cast<float>(value);
}

Device device_of_weights(const NamedTensors& weights) {
  require(!weights.empty(), "optimizer: there are no weights to train; make the layers first");
  const Device device = weights.begin()->second.device();
  for (const auto& [name, weight] : weights) {
    require(weight.type() == ElementType::f32 && !weight.is_packed() && weight.device() == device,
            "optimizer: \"{}\" is {} on {}, but all weights must be plain f32 on one device", name, weight,
            weight.device().id());
  }
  return device;
}

Gradients zeros_like(const NamedTensors& weights) {
  const Device device = device_of_weights(weights);
  Gradients zeros;
  for (const auto& [name, weight] : weights) zeros[name] = Tensor::zeros(weight.shape(), ElementType::f32, device);
  return zeros;
}

void require_fitting(const Gradients& gradients, const NamedTensors& weights) {
  for (const auto& [name, gradient] : gradients) {
    const auto found = weights.find(name);
    require(found != weights.end(), "optimizer: there is a gradient for \"{}\", but no such weight", name);
    const Tensor& weight = found->second;
    require(gradient.shape() == weight.shape() && gradient.type() == ElementType::f32 && !gradient.is_packed() &&
                gradient.device() == weight.device(),
            "optimizer: \"{}\" is {} on {}, but its gradient is {} on {}", name, weight, weight.device().id(), gradient,
            gradient.device().id());
  }
}

Tensor sum_of_squares(const Gradients& gradients) {
  std::vector<Tensor> parts;
  std::int64_t runs = 0;
  for (const auto& [name, gradient] : gradients) {
    parts.push_back(gradient);
    runs += divide_up(gradient.shape().count(), ops::Squares::run);
  }
  return sum(ops::dispatch("gradient_norm", ops::Squares{}, std::move(parts), {runs}));
}

template <class Options>
StepSettings step_settings(const Options& options, float mean_takes, float square_takes) {
  const Schedule& schedule = options.schedule;
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  require(schedule.warmup_steps >= 0 && schedule.warmup_steps <= (schedule.total_steps ? schedule.total_steps : most) &&
              schedule.total_steps <= most,
          "optimizer: a warm-up of {} steps does not fit a schedule of {}, which may have at most {}",
          schedule.warmup_steps, schedule.total_steps, most);
  return {.warmup_steps = static_cast<std::int32_t>(schedule.warmup_steps),
          .total_steps = static_cast<std::int32_t>(schedule.total_steps),
          .final_share = checked_option("final_share", schedule.final_share),
          .max_gradient_norm = checked_option("max_gradient_norm", options.max_gradient_norm),
          .mean_takes = mean_takes,
          .square_takes = square_takes};
}

}  // namespace

struct Optimizer::State {
  State(const NamedTensors& trained, const AdamWOptions& options)
      : State{trained,
              options,
              {.weight_decay = checked_option("weight_decay", options.weight_decay),
               .mean_keeps = checked_option("beta1", options.beta1, 1),
               .mean_takes = static_cast<float>(1 - options.beta1),
               .square_keeps = checked_option("beta2", options.beta2, 1),
               .square_takes = static_cast<float>(1 - options.beta2),
               .epsilon = checked_option("epsilon", options.epsilon)}} {
    means = zeros_like(weights);
    squares = zeros_like(weights);
  }

  State(const NamedTensors& trained, const SgdOptions& options)
      : State{trained,
              options,
              {.weight_decay = checked_option("weight_decay", options.weight_decay),
               .mean_keeps = checked_option("momentum", options.momentum),
               .mean_takes = 1,
               .square_takes = 1}} {
    if (options.momentum > 0) means = zeros_like(weights);
  }

  template <class Options>
  State(NamedTensors trained, const Options& options, const ops::Update& rule)
      : weights{std::move(trained)},
        device{device_of_weights(weights)},
        update{rule},
        decays_vectors{options.decays_vectors},
        settings{step_settings(options, rule.mean_takes, rule.square_takes)},
        base_rate{Tensor::scalar(checked_option("learning_rate", options.learning_rate), device)} {}

  /// The StepControls, the norm and the rate. Unlike a user's op it changes two of its inputs, which no other op reads.
  std::vector<Tensor> begin_step(const Tensor& squared_norm) const {
    const auto launch = [parameters = settings, kernel = beginning](const OpLaunch& call) {
      call.stream.launch(kernel, Grid{1, 1}, parameters, call.inputs[0], call.inputs[1], call.inputs[2], call.inputs[3],
                         call.outputs[0], call.outputs[1], call.outputs[2]);
    };
    const TensorSpec controls{{sizeof(StepControls) / sizeof(float)}};
    return run_op({.name = "optimizer", .outputs = {controls, {}, {}}, .launch = launch},
                  {squared_norm, base_rate, steps, biases});
  }

  NamedTensors weights;
  Device device;
  ops::Update update;
  bool decays_vectors;
  StepSettings settings;
  Tensor base_rate;
  Kernel beginning = Library::load(device, ops::step_controls_kernels()).kernel("begin_step");
  Tensor steps = Tensor::zeros({}, ElementType::i32, device);
  Tensor biases = Tensor::zeros({2}, ElementType::f32, device);
  NamedTensors means;  ///< These two are empty where the rule has no use for them.
  NamedTensors squares;
};

AdamW::AdamW(const NamedTensors& weights, const AdamWOptions& options)
    : Optimizer{std::make_shared<const State>(weights, options)} {}

Sgd::Sgd(const NamedTensors& weights, const SgdOptions& options)
    : Optimizer{std::make_shared<const State>(weights, options)} {}

OptimizerStep Optimizer::step(const Gradients& gradients) const {
  require(!gradients.empty(), "optimizer: there are no gradients");
  require_fitting(gradients, state_->weights);
  const Tape::Pause pause;
  const std::vector<Tensor> begun = state_->begin_step(sum_of_squares(gradients));
  for (const auto& [name, gradient] : gradients) {
    std::vector<Tensor> changed;
    for (const NamedTensors* kind : {&state_->weights, &state_->means, &state_->squares}) {
      if (!kind->empty()) changed.push_back(kind->at(name));
    }
    ops::Update update = state_->update;
    if (!state_->decays_vectors && gradient.shape().rank() < 2) update.weight_decay = 0;
    std::vector<Tensor> inputs{gradient, begun[0]};
    inputs.insert(inputs.end(), changed.begin(), changed.end());
    ops::dispatch({"optimizer", update, std::move(inputs), std::move(changed)});
  }
  return {begun[1], begun[2]};
}

void Optimizer::set_learning_rate(double rate) const {
  state_->base_rate.write(std::array{checked_option("learning_rate", rate)});
}

NamedTensors Optimizer::state() const {
  NamedTensors all{{"steps", state_->steps}, {"bias_corrections", state_->biases}};
  for (const auto& [name, mean] : state_->means) all["mean." + name] = mean;
  for (const auto& [name, square] : state_->squares) all["square." + name] = square;
  return all;
}

void Optimizer::restore(const NamedTensors& state) const {
  const NamedTensors own = this->state();
  for (const auto& [name, tensor] : own) {
    const Tensor given = state.contains(name) ? state.at(name) : Tensor{};
    require(given && given.shape() == tensor.shape() && given.type() == tensor.type(),
            "optimizer: \"{}\" of its state is {}, but {} was given", name, tensor, given);
  }
  require(state.size() == own.size(), "optimizer: its state has {} tensors, but {} were given", own.size(),
          state.size());
  for (const auto& [name, tensor] : own) {
    const Tensor given = state.at(name).to(state_->device);
    if (&tensor::storage_of(given) == &tensor::storage_of(tensor)) continue;
    Stream::current(state_->device).copy(tensor.buffer(), given.buffer());
  }
}

GradientSum::GradientSum(const NamedTensors& weights) : sums_{zeros_like(weights)} {}

void GradientSum::add(const Gradients& gradients) const {
  require_fitting(gradients, sums_);
  const Tape::Pause pause;
  for (const auto& [name, gradient] : gradients) {
    const Tensor& total = sums_.at(name);
    ops::dispatch({"add", ops::AddRuns{total.shape().count()}, {gradient, total}, {total}});
  }
}

void GradientSum::clear() const {
  for (const auto& [name, total] : sums_) ops::dispatch({"zeros", ops::Zeros{}, {}, {total}});
}

}  // namespace ingot
