// The training loop. All that is random follows from the seed and the number of a sequence in the run, so a checkpoint
// needs no more state than its step, and a group takes the same sequences as one process with a larger batch.
#include <algorithm>
#include <array>
#include <cmath>
#include <ingot/training.hpp>
#include <limits>

#include "io/hub/model_files.hpp"
#include "io/json.hpp"
#include "models/generation_config.hpp"
#include "models/training/data_file.hpp"
#include "models/training/loss_curve.hpp"
#include "models/training/saved_run.hpp"
#include "models/training/stepper.hpp"
#include "models/training/token_store.hpp"
#include "models/training/trainable_state.hpp"
#include "nn/adapters.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/fail.hpp"
#include "runtime/memory.hpp"
#include "tensor/split_mix.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace training {
namespace {

using ModelState = detail::Access::State<TrainableModel>;

constexpr std::int64_t most_steps = 100'000'000;
constexpr std::int64_t most_sequences = std::int64_t{1} << 20;  // In a batch; and batches in a step.
constexpr std::int64_t most_held_out = 32;

// The streams of random numbers that the seed starts.
constexpr std::uint64_t order_stream = 0;
constexpr std::uint64_t dropout_stream = 1;

void check_options(const TrainOptions& options, const ModelSizes& sizes) {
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
}

void refuse_earlier_run(const OutputFolder& folder, bool resume) {
  if (folder.has(checkpoint_file)) {
    if (resume) return;
    fail(ErrorCode::bad_file, "{}: it holds an earlier run; resume that, or choose another folder",
         folder.path().string());
  }
  if (folder.has(hub::weights_file) || folder.has(nn::adapter_weights_file)) {
    fail(ErrorCode::bad_file, "{}: it holds a model and no checkpoint; choose another folder", folder.path().string());
  }
}

void tokenize_data(const ModelState& model, const TrainOptions& options, TokenStore& store) {
  const Tokenizer tokenizer = Tokenizer::load(model.folder.path());
  const std::int64_t vocabulary = model.built.model->sizes().vocabulary;
  std::vector<TokenId> ends = models::GenerationConfig::read(model.folder.path(), model.folder.config()).end_tokens;
  std::erase_if(ends, [&](TokenId token) { return token < 0 || token >= vocabulary; });
  read_passages(options.data, options.monitor, [&](const Passage& passage) {
    std::vector<TokenId> tokens = tokenizer.encode(passage.text, {.add_special_tokens = passage.starts_document});
    if (tokens.empty()) return;
    if (passage.ends_document && !ends.empty() && std::ranges::count(ends, tokens.back()) == 0) {
      tokens.push_back(ends[0]);
    }
    if (const TokenId largest = std::ranges::max(tokens); largest >= vocabulary) {
      fail(ErrorCode::bad_file, "{}: the tokenizer gives the token {}, but the model has only {}",
           model.folder.path().string(), largest, vocabulary);
    }
    store.append(tokens);
  });
}

/// The options with their defaults filled in, and how the data is cut. Window i starts at token i * length.
struct Course {
  Course(const ModelState& model, const TrainOptions& options, std::int64_t tokens) {
    const std::int64_t usual_length = std::min<std::int64_t>(512, model.built.model->sizes().context);
    length = options.context.value_or(std::clamp<std::int64_t>((tokens - 1) / 2, 1, usual_length));
    if (tokens <= length) {
      fail(ErrorCode::bad_file, "{}: it has {} tokens, but one sequence takes {}", options.data.string(), tokens,
           length + 1);
    }
    const std::int64_t all = (tokens - 1) / length;
    held_out = all == 1 ? 0 : std::clamp<std::int64_t>(all / 20, 1, most_held_out);
    windows = all - held_out;
    sequences = options.batch * options.accumulate * options.group.size;
    steps = options.steps.value_or(std::min(most_steps, divide_up(windows, sequences)));
    const double usual_rate = model.lora ? 3e-4 : 5e-5;
    adamw = {.learning_rate = options.learning_rate.value_or(model.is_new ? 1e-3 : usual_rate),
             .weight_decay = options.weight_decay,
             .decays_vectors = false,
             .max_gradient_norm = options.max_gradient_norm,
             .schedule = {options.warmup_steps.value_or(steps / 20), steps, /*final_share=*/0.1}};
  }

  std::int64_t length;
  std::int64_t windows;    ///< To train on.
  std::int64_t held_out;   ///< The windows after those.
  std::int64_t sequences;  ///< In a step.
  std::int64_t steps;
  AdamWOptions adamw;
};

std::uint64_t digest_of(std::string_view text) {
  std::uint64_t digest = 0;
  for (const char letter : text) digest = split_mix(digest, static_cast<unsigned char>(letter));
  return digest;
}

/// All that shapes the run, but for its number of steps, which may grow.
io::Metadata settings_of(const ModelState& model, const TrainOptions& options, const Course& course,
                         const TokenStore& tokens) {
  io::Json config = io::read_json_object(model.folder.path() / hub::config_file);
  std::string lora = "none";
  if (const auto& adapter = model.lora) {
    lora = fmt::format("rank {} with alpha {}", adapter->rank, adapter->alpha.value_or(2 * adapter->rank));
  }
  return {{"config.json", fmt::format("{:016x}", digest_of(config.dump()))},
          {"data", fmt::format("{} tokens with the digest {:016x}", tokens.size(), tokens.digest())},
          {"precision", std::string{to_string(model.format)}},
          {"LoRA", lora},
          {"context", fmt::to_string(course.length)},
          {"number of sequences in a step", fmt::to_string(course.sequences)},
          {"learning rate", fmt::to_string(course.adamw.learning_rate)},
          {"warm-up", options.warmup_steps ? fmt::to_string(*options.warmup_steps) : "the default"},
          {"weight decay", fmt::to_string(options.weight_decay)},
          {"clipping", fmt::to_string(options.max_gradient_norm)},
          {"dropout", options.dropout ? "on" : "off"},
          {"seed", fmt::to_string(options.seed)}};
}

Stepper fitting_stepper(const TrainableModel& model, const TrainOptions& options, const Course& course) {
  const auto measure = [&] {
    const tensor::DryRun dry_run;
    const Stepper stepper{model, options, course.length, course.adamw};
    return dry_run.bytes();
  };
  runtime::require_free_memory(model.device(), measure(),
                               fmt::format("training on batches of {} by {} tokens", options.batch, course.length));
  return {model, options, course.length, course.adamw};
}

class Run {
 public:
  Run(const TrainableModel& model, const TrainOptions& options, const TokenStore& tokens)
      : options_{options},
        tokens_{tokens},
        course_{*detail::Access::state(model), options, tokens.size()},
        settings_{settings_of(*detail::Access::state(model), options, course_, tokens)},
        stepper_{fitting_stepper(model, options, course_)} {
    if (course_.held_out == 0) options.monitor.warn("the data is one sequence, so none is held out");
    if (io::is_listed(file())) history_ = restore_run(file(), settings_, stepper_.state());
    for (TrainingStep& step : history_) step = numbered(step);
    saved_step_ = std::max<std::int64_t>(0, done());
    require(done() <= course_.steps, "{}: it has made {} steps, but this run has only {}", file().string(), done(),
            course_.steps);
    require_agreement();
  }

  std::span<const TrainingStep> finish(const std::function<void(const TrainingStep&)>& on_step) {
    const auto report = [&] {
      if (on_step) on_step(history_.back());
      if (options_.monitor.on_progress) {
        options_.monitor.on_progress(
            {"train", static_cast<std::uint64_t>(done()), static_cast<std::uint64_t>(course_.steps)});
      }
    };
    if (history_.empty()) history_.push_back(numbered({.held_out_loss = held_out_loss()}));
    report();
    while (done() < course_.steps) {
      if (summed(options_.monitor.cancellation && options_.monitor.cancellation->cancelled() ? 1 : 0) > 0) stop();
      take_step();
      if (done() % options_.save_every == 0 || done() == course_.steps) {
        history_.back().held_out_loss = held_out_loss();
        save();
      }
      report();
    }
    return history_;
  }

 private:
  std::filesystem::path file() const { return options_.out / checkpoint_file; }
  std::int64_t done() const { return std::ssize(history_) - 1; }

  TrainingStep numbered(TrainingStep step) const {
    step.steps = course_.steps;
    step.tokens = step.step > 0 ? course_.sequences * course_.length : 0;
    return step;
  }

  float summed(float value) const {
    if (options_.group.size > 1) options_.group.sum({&value, 1});
    return value;
  }

  void require_agreement() const {
    const std::uint64_t digest =
        digest_of(fmt::format("{} {} {} {}", io::Json(settings_).dump(), done(), course_.steps, options_.save_every));
    const auto own = static_cast<float>(digest % 4096);  // Small, so that the sums are exact.
    const bool differs = summed(own) != own * static_cast<float>(options_.group.size);
    require(summed(differs ? 1 : 0) == 0, "train: the members of the group see different data, options or checkpoints");
  }

  void append_window(Batch& batch, std::int64_t window, std::uint64_t seed = 0) const {
    std::vector<TokenId> tokens(course_.length + 1);
    tokens_.read(window * course_.length, tokens);
    batch.inputs.insert(batch.inputs.end(), tokens.begin(), tokens.end() - 1);
    batch.labels.insert(batch.labels.end(), tokens.begin() + 1, tokens.end());
    batch.seeds.push_back(seed);
  }

  Batch training_batch(std::int64_t number) const {
    const TrainingGroup& group = options_.group;
    const std::int64_t first = done() * course_.sequences + (number * group.size + group.rank) * options_.batch;
    Batch batch;
    for (std::int64_t sequence = first; sequence < first + options_.batch; ++sequence) {
      const std::uint64_t order = split_mix(split_mix(options_.seed, order_stream), sequence / course_.windows);
      append_window(batch, shuffled(sequence % course_.windows, course_.windows, order),
                    split_mix(split_mix(options_.seed, dropout_stream), sequence));
    }
    return batch;
  }

  void take_step() {
    const Stepper::Outcome outcome = stepper_.step([this](std::int64_t number) { return training_batch(number); });
    const float loss = summed(outcome.loss);
    require_finite(loss, "the loss", done() + 1);
    require_finite(outcome.gradient_norm, "the gradient", done() + 1);
    history_.push_back(numbered({.step = done() + 1, .loss = loss, .learning_rate = outcome.learning_rate}));
  }

  /// The mean, which the members share the work of. It also shows whether the last update has left the weights sound.
  float loss_over(std::int64_t first, std::int64_t count) {
    float total = 0;
    for (std::int64_t i = options_.group.rank; i < count; i += options_.group.size) {
      Batch sequence;
      append_window(sequence, first + i);
      total += stepper_.loss_of(sequence);
    }
    const float loss = summed(total) / static_cast<float>(count);
    require_finite(loss, "the loss after the update", std::max<std::int64_t>(0, done()));
    return loss;
  }

  std::optional<float> held_out_loss() {
    if (course_.held_out > 0) return loss_over(course_.windows, course_.held_out);
    loss_over(0, 1);
    return std::nullopt;
  }

  void require_finite(float value, std::string_view what, std::int64_t step) const {
    if (std::isfinite(value)) return;
    if (step == 0) fail(ErrorCode::diverged, "the model's loss is not finite before any training; check its weights");
    fail(ErrorCode::diverged, "step {}: {} is not finite, so training stops; a lower learning rate may help. {}", step,
         what, what_is_kept());
  }

  std::string what_is_kept() const {
    if (saved_step_ == 0) return "Nothing was saved";
    return fmt::format("{} holds step {}", file().string(), saved_step_);
  }

  void save() {
    if (options_.group.rank == 0) {
      try {
        save_run(file(), settings_, stepper_.state(), history_);
      } catch (const Error& error) {
        fail(error.code(), "{}. {}", error.what(), what_is_kept());
      }
      write_loss_curve(options_.out, history_);
    }
    saved_step_ = done();
  }

  [[noreturn]] void stop() {
    if (saved_step_ < done()) {
      loss_over(0, 1);
      save();
    }
    summed(0);  // A member that ends takes the others with it, so all wait for the checkpoint.
    fail(ErrorCode::cancelled, "training was stopped. {}", what_is_kept());
  }

  const TrainOptions& options_;
  const TokenStore& tokens_;
  Course course_;
  io::Metadata settings_;
  Stepper stepper_;
  std::vector<TrainingStep> history_;  ///< From step 0 on.
  std::int64_t saved_step_ = 0;
};

}  // namespace
}  // namespace training

std::vector<TrainingStep> train(const TrainableModel& model, const TrainOptions& options,
                                const std::function<void(const TrainingStep&)>& on_step) {
  training::check_options(options, model.sizes());
  const auto& state = *detail::Access::state(model);
  std::optional<training::OutputFolder> folder;
  if (options.group.rank == 0) training::refuse_earlier_run(folder.emplace(options.out), options.resume);
  if (std::array<float, 1> meeting{}; options.group.size > 1) options.group.sum(meeting);  // Now the folder exists.

  training::TokenStore tokens{options.out};
  training::tokenize_data(state, options, tokens);
  training::Run run{model, options, tokens};
  const std::span history = run.finish(on_step);
  if (folder) {
    // A run that was killed may have got no further than its checkpoint.
    training::write_loss_curve(options.out, history);
    state.save_into(*folder);
  }
  return {history.begin() + 1, history.end()};
}

}  // namespace ingot
