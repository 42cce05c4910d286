#include "models/training/course.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "io/hub/model_files.hpp"
#include "io/json.hpp"
#include "models/training/trainable_state.hpp"
#include "nn/adapters.hpp"
#include "runtime/access.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/fail.hpp"
#include "tensor/split_mix.hpp"

namespace ingot::training {
namespace {

constexpr std::int64_t most_steps = 100'000'000;
constexpr std::int64_t most_sequences = std::int64_t{1} << 20;  // In a batch; and batches in a step.
constexpr std::int64_t most_held_out = 32;
constexpr std::int64_t windows_per_held_out = 20;

std::int64_t usual_length(std::int64_t context, std::int64_t tokens) {
  const std::int64_t shortest = std::clamp<std::int64_t>((tokens - 1) / 2, 1, 32);
  return std::min({std::max((tokens - 1) / windows_per_held_out, shortest), context, std::int64_t{512}});
}

/// Of the config, and of both ends of each stored tensor, which tell one fine-tuning of a model from another.
std::uint64_t digest_of_model(const std::filesystem::path& folder, bool is_new) {
  std::uint64_t digest = digest_of(io::read_json_object(folder / hub::config_file).dump());
  for (const auto& [name, stored] : is_new ? io::Checkpoint{} : io::open_checkpoint(folder)) {
    const std::uint64_t sample = std::min<std::uint64_t>(stored.bytes, 1024);
    for (const std::uint64_t start : {stored.offset, stored.offset + stored.bytes - sample}) {
      digest = digest_of(stored.file->read_text(start, sample), digest);
    }
  }
  return digest;
}

Settings settings_of(const TrainableModel& model, const TrainingOptions& options, const Course& course,
                     const TokenStore& tokens) {
  const auto& state = *detail::Access::state(model);
  const auto& lora = state.lora;
  return {.fixed = {{"model",
                     fmt::format("one with the digest {:016x}", digest_of_model(state.folder.path(), state.is_new))},
                    {"data", fmt::format("{} tokens with the digest {:016x}", tokens.size(), tokens.digest())},
                    {"precision", std::string{to_string(state.format)}},
                    {"LoRA", lora ? fmt::format("rank {} with alpha {}", lora->rank, nn::alpha_of(*lora)) : "none"},
                    {"context", fmt::to_string(course.length)},
                    {"number of sequences in a step", fmt::to_string(course.sequences)},
                    {"dropout", options.dropout ? "on" : "off"},
                    {"seed", fmt::to_string(options.seed)}},
          .adjustable = {{steps_setting, fmt::to_string(course.steps)},
                         {"learning rate", fmt::to_string(course.adamw.learning_rate)},
                         {"warm-up", options.warmup_steps ? fmt::to_string(*options.warmup_steps) : "the default"},
                         {"weight decay", fmt::to_string(options.weight_decay)},
                         {"clipping", fmt::to_string(options.max_gradient_norm)}}};
}

void warn_of_short_data(const Course& course, const TrainingOptions& options) {
  if (course.held_out == 0) options.monitor.warn("the data is less than two sequences, so none is held out");
  if (const std::int64_t unseen = course.held_out * course.length; 4 * unseen > course.trained_tokens) {
    options.monitor.warn(fmt::format("{} of the {} tokens are held out; a shorter context would train on more", unseen,
                                     unseen + course.trained_tokens));
  }
  if (!options.steps && course.steps < 20) {
    options.monitor.warn(fmt::format("one pass over the data ends with step {}; ask for more steps", course.steps));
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
  std::error_code ignored;
  require(group.size == 1 || is_regular_file(options.data, ignored),
          "train: {} is not a regular file, which each member of the group could read", options.data.string());
}

Course::Course(const TrainableModel& model, const TrainingOptions& options, const TokenStore& tokens)
    : length{options.context.value_or(usual_length(model.sizes().context, tokens.size()))},
      sequences{options.batch * options.accumulate * options.group.size} {
  if (tokens.size() <= length) {
    fail(ErrorCode::bad_file, "{}: it has {} tokens, but one sequence takes {}", options.data.string(), tokens.size(),
         length + 1);
  }
  const std::int64_t inputs = tokens.size() - 1;  // The last token is only a label.
  held_out =
      inputs < 2 * length ? 0 : std::clamp<std::int64_t>(inputs / length / windows_per_held_out, 1, most_held_out);
  trained_tokens = inputs - held_out * length;
  windows = divide_up(trained_tokens, length);
  steps = options.steps.value_or(std::min(most_steps, divide_up(windows, sequences)));
  const std::int64_t warmup = options.warmup_steps.value_or(steps / 20);
  require(warmup >= 0 && warmup <= steps, "train: a warm-up of {} steps does not fit a run of {}", warmup, steps);
  const double usual_rate = detail::Access::state(model)->lora ? 3e-4 : 5e-5;
  adamw = {.learning_rate = options.learning_rate.value_or(model.is_new() ? 1e-3 : usual_rate),
           .weight_decay = options.weight_decay,
           .decays_vectors = false,
           .max_gradient_norm = options.max_gradient_norm,
           .schedule = {warmup, steps, /*final_share=*/0.1}};
  settings = settings_of(model, options, *this, tokens);
  warn_of_short_data(*this, options);
}

std::int64_t Course::start_of(std::int64_t window) const {
  return window < windows - 1 ? window * length : trained_tokens + (window - windows) * length;
}

}  // namespace ingot::training
