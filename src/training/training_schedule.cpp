#include "training/training_schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/access.hpp"
#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "models/model_identity.hpp"
#include "nn/adapters.hpp"
#include "training/trainable_state.hpp"

namespace ingot::training {
namespace {

constexpr std::int64_t most_steps = 100'000'000;
constexpr std::int64_t most_sequences = std::int64_t{1} << 20;  // In a batch; and batches in a step.

std::string describe_lora(const TrainableModel& model) {
  const auto& state = *detail::Access::state(model);
  if (state.adapter) return fmt::format("an adapter with the digest {}", state.adapter_digest);
  return state.lora ? fmt::format("rank {} with alpha {}", state.lora->rank, nn::alpha_of(*state.lora)) : "none";
}

Settings settings_of(const TrainableModel& model, const TrainingOptions& options, const TrainingSchedule& schedule,
                     const Dataset& data) {
  const auto& state = *detail::Access::state(model);
  return {.fixed = {{models::model_setting, models::describe_model(state.folder.path(), !state.is_new)},
                    {data_setting, data.description()},
                    {"precision", std::string{to_string(state.format)}},
                    {"LoRA", describe_lora(model)},
                    {context_setting, fmt::to_string(data.context())},
                    {"number of sequences in a step", fmt::to_string(schedule.examples)},
                    {"dropout", options.dropout ? "on" : "off"},
                    {"seed", fmt::to_string(options.seed)}},
          .adjustable = {{steps_setting, fmt::to_string(schedule.steps)},
                         {rate_setting, fmt::to_string(schedule.adamw.learning_rate)},
                         {warmup_setting, options.warmup_steps ? fmt::to_string(*options.warmup_steps) : "the default"},
                         {decay_setting, fmt::to_string(schedule.adamw.weight_decay)},
                         {clipping_setting, fmt::to_string(schedule.adamw.max_gradient_norm)}}};
}

void warn_of_short_data(const TrainingSchedule& schedule, const TrainingOptions& options, const Dataset& data) {
  if (data.held_out().count == 0) options.monitor.warn("the data is too short to hold any of it out");
  if (!options.steps && schedule.steps < 20) {
    options.monitor.warn(fmt::format("one pass over the data ends with step {}; ask for more steps", schedule.steps));
  }
}

}  // namespace

void check_options(const TrainingOptions& options, const ModelSizes& sizes) {
  const auto check = [](std::string_view name, std::int64_t value, std::int64_t most) {
    require(value >= 1 && value <= most, "train: {} is {}, but must be from 1 to {}", name, value, most);
  };
  check("steps", options.steps.value_or(1), most_steps);
  check("batch", options.batch, most_sequences);
  check("accumulate", options.accumulate, most_sequences);
  check("save_every", options.save_every, std::numeric_limits<std::int64_t>::max());
  check("the context", options.context.value_or(1), sizes.context);
  const TrainingGroup& group = options.group;
  require(group.rank >= 0 && group.rank < group.size && (group.size == 1 || group.sum),
          "train: rank {} is not in a group of {}, or the group has no sum", group.rank, group.size);
  require(!options.data.empty() && !options.out.empty(), "train: the data and the output folder must be given");
  require(options.data != "-" || options.eval != "-",
          "train: standard input cannot be both the data and what is held out");
  for (const std::filesystem::path& file : {options.data, options.eval.value_or(options.data)}) {
    std::error_code ignored;
    require(group.size == 1 || (file != "-" && is_regular_file(file, ignored)),
            "train: {} is not a regular file, which each member of the group could read", file.string());
  }
}

TrainingSchedule::TrainingSchedule(const TrainableModel& model, const TrainingOptions& options, const Dataset& data)
    : examples{options.batch * options.accumulate * options.group.size},
      steps{options.steps.value_or(std::min(most_steps, divide_up(data.examples().trained(), examples)))} {
  const std::int64_t warmup = options.warmup_steps.value_or(steps / 20);
  require(warmup >= 0 && warmup <= steps, "train: a warm-up of {} steps does not fit a run of {}", warmup, steps);
  const double usual_rate = detail::Access::state(model)->is_adapted() ? 3e-4 : 5e-5;
  adamw = {.learning_rate = options.learning_rate.value_or(model.is_new() ? 1e-3 : usual_rate),
           .weight_decay = options.weight_decay.value_or(0.01),
           .decays_vectors = false,
           .max_gradient_norm = options.max_gradient_norm.value_or(1),
           .schedule = {warmup, steps, /*final_share=*/0.1}};
  settings = settings_of(model, options, *this, data);
  warn_of_short_data(*this, options, data);
}

}  // namespace ingot::training
