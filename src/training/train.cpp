// The training loop. All that is random follows from the seed and the number of an example in the run, so a checkpoint
// needs no more state than its step, and a group takes the same examples as one process with a larger batch.
#include <algorithm>
#include <array>
#include <cmath>
#include <ingot/training.hpp>

#include "base/fail.hpp"
#include "io/json.hpp"
#include "models/model_identity.hpp"
#include "runtime/memory.hpp"
#include "tensor/split_mix.hpp"
#include "tensor/state.hpp"
#include "training/loss_curve.hpp"
#include "training/loss_limit.hpp"
#include "training/run_folder.hpp"
#include "training/saved_run.hpp"
#include "training/stepper.hpp"
#include "training/training_schedule.hpp"

namespace ingot {
namespace training {
namespace {

// The streams of random numbers that the seed starts.
constexpr std::uint64_t order_stream = 0;
constexpr std::uint64_t dropout_stream = 1;

/// How long a loss that has exploded may take to come back. Nothing is saved meanwhile.
constexpr std::int64_t steps_to_recover = 100;

Stepper fitting_stepper(const TrainableModel& model, const TrainingOptions& options, const Dataset& data,
                        const AdamWOptions& adamw) {
  const std::string purpose =
      fmt::format("training on batches of {} by {} tokens", options.batch, data.examples().longest());
  // No pass takes less than this for a token, so a batch that is absurd is refused before it is built.
  runtime::require_free_memory(model.device(), 64 * options.batch * data.examples().size_of(0).inputs, purpose);
  const Batch largest = data.examples().largest_batch(options.batch);
  const auto measure = [&](bool recomputes) {
    const tensor::DryRun dry_run;
    const Stepper stepper{model, options, adamw, largest, recomputes};
    return dry_run.bytes();
  };
  bool recomputes = options.recompute.value_or(false);
  std::uint64_t bytes = measure(recomputes);
  if (!options.recompute && bytes > model.device().free_memory() / 10 * 9) {
    recomputes = true;
    bytes = measure(recomputes);
  }
  runtime::require_free_memory(model.device(), bytes, purpose);
  return {model, options, adamw, largest, recomputes};
}

class Run {
 public:
  Run(const TrainableModel& model, const TrainingOptions& options, const Dataset& data,
      const std::optional<SavedRun>& saved)
      : options_{options},
        data_{data},
        schedule_{model, options, data},
        stepper_{fitting_stepper(model, options, data, schedule_.adamw)} {
    if (saved) saved->require_same(schedule_.settings, data.tokenized(), options.monitor);
    require_agreement(io::Json::array({schedule_.settings.fixed, schedule_.settings.adjustable, options_.save_every}));
    const float untrained = sample_loss();
    if (saved) history_ = saved->restore(stepper_.state());
    for (TrainingStep& step : history_) step = numbered(step);
    saved_step_ = std::max<std::int64_t>(0, done());
    require(done() <= schedule_.steps, "{}: it has made {} steps, but this run has only {}", file().string(), done(),
            schedule_.steps);
    require_agreement(done());
    limit_ = {untrained, finite(saved ? sample_loss() : untrained)};
  }

  /// Returns false if it was cancelled. Either way, the last step is in the checkpoint.
  bool finish(const std::function<void(const TrainingStep&)>& on_step) {
    const auto report = [&] {
      if (on_step) on_step(history_.back());
      if (options_.monitor.on_progress) {
        options_.monitor.on_progress(
            {"train", static_cast<std::uint64_t>(done()), static_cast<std::uint64_t>(schedule_.steps)});
      }
    };
    if (history_.empty()) history_.push_back(numbered({.held_out_loss = held_out_loss()}));
    report();
    while (done() < schedule_.steps) {
      if (summed(options_.monitor.cancellation && options_.monitor.cancellation->cancelled() ? 1 : 0) > 0) {
        if (saved_step_ < done()) save_if_sound(/*is_last=*/true);
        return false;
      }
      take_step();
      if (done() % options_.save_every == 0 || done() == schedule_.steps) {
        history_.back().held_out_loss = held_out_loss();
        save_if_sound(/*is_last=*/done() == schedule_.steps);
      }
      report();
    }
    return true;
  }

  std::span<const TrainingStep> history() const { return history_; }

  [[noreturn]] void stop() const {
    summed(0);  // A member that ends takes the others with it, so all wait for the files.
    fail(ErrorCode::cancelled, "training was stopped. {}", what_is_kept());
  }

 private:
  std::filesystem::path file() const { return options_.out / models::checkpoint_file; }
  std::int64_t done() const { return std::ssize(history_) - 1; }

  TrainingStep numbered(TrainingStep step) const {
    step.steps = schedule_.steps;
    step.tokens = step.step > 0 ? size_of_step(step.step - 1).inputs : 0;
    return step;
  }

  float summed(float value) const {
    if (options_.group.size > 1) options_.group.sum({std::span{&value, 1}});
    return value;
  }

  void require_agreement(const io::Json& shared) const {
    const std::uint64_t digest = digest_of(shared.dump());
    const auto own = static_cast<float>(digest % 4096);  // Small, so that the sums are exact.
    const bool differs = summed(own) != own * static_cast<float>(options_.group.size);
    require(summed(differs ? 1 : 0) == 0, "train: the members of the group see different data, options or checkpoints");
  }

  /// The one that the run takes at this place.
  std::int64_t example_at(std::int64_t place) const {
    const std::int64_t all = data_.examples().trained();
    return shuffled(place % all, all, split_mix(split_mix(options_.seed, order_stream), place / all));
  }

  /// Of the step that follows so many, over the whole group.
  ExampleSize size_of_step(std::int64_t before) const {
    ExampleSize total;
    for (std::int64_t i = 0; i < schedule_.examples; ++i) {
      const ExampleSize size = data_.examples().size_of(example_at(before * schedule_.examples + i));
      total.inputs += size.inputs;
      total.labels += size.labels;
    }
    return total;
  }

  Batch training_batch(std::int64_t number) const {
    const TrainingGroup& group = options_.group;
    const std::int64_t first = done() * schedule_.examples + (number * group.size + group.rank) * options_.batch;
    Batch batch;
    for (std::int64_t place = first; place < first + options_.batch; ++place) {
      data_.examples().append(example_at(place), batch);
      batch.seeds.push_back(split_mix(split_mix(options_.seed, dropout_stream), place));
    }
    return batch;
  }

  void take_step() {
    const Stepper::Outcome outcome =
        stepper_.step([this](std::int64_t number) { return training_batch(number); }, size_of_step(done()).labels);
    const float loss = summed(outcome.loss);
    require_finite(loss, "the loss", done() + 1);
    require_finite(outcome.gradient_norm, "the gradient", done() + 1);
    history_.push_back(numbered({.step = done() + 1, .loss = loss, .learning_rate = outcome.learning_rate}));
  }

  /// The mean over their labels, which the members share the work of.
  float loss_over(const Selection& chosen) {
    double total = 0;
    std::int64_t labels = 0;
    for (std::int64_t i = 0; i < chosen.count; ++i) {
      const std::int64_t example = chosen.first + i * chosen.stride;
      labels += chosen.examples->size_of(example).labels;
      if (i % options_.group.size != options_.group.rank) continue;
      Batch batch{.seeds = {0}};
      chosen.examples->append(example, batch);
      total += static_cast<double>(stepper_.loss_of(batch)) * static_cast<double>(batch.labels.size());
    }
    return summed(static_cast<float>(total / static_cast<double>(labels)));
  }

  float sample_loss() { return loss_over(data_.sample()); }

  std::optional<float> held_out_loss() {
    if (data_.held_out().count == 0) return std::nullopt;
    return finite(loss_over(data_.held_out()));
  }

  float finite(float loss) const {
    require_finite(loss, "the loss after the update", std::max<std::int64_t>(0, done()));
    return loss;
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
        save_run(file(), schedule_.settings, stepper_.state(), history_);
      } catch (const Error& error) {
        fail(error.code(), "{}. {}", error.what(), what_is_kept());
      }
      write_loss_curve(options_.out, history_);
    }
    saved_step_ = done();
  }

  void save_if_sound(bool is_last) {
    const float loss = finite(sample_loss());
    if (loss <= limit_.value(/*has_checkpoint=*/saved_step_ > 0)) {
      save();
      limit_.note_saved(loss);
      exploded_step_.reset();
      return;
    }
    if (!exploded_step_) exploded_step_ = done();
    const std::string fault =
        fmt::format("step {}: the loss has exploded from {:.4g} to {:.4g}", done(), limit_.saved(), loss);
    if (is_last || done() - *exploded_step_ >= steps_to_recover) {
      fail(ErrorCode::diverged, "{}, so training stops; a lower learning rate may help. {}", fault, what_is_kept());
    }
    if (done() == *exploded_step_) options_.monitor.warn(fault + "; nothing is saved until it comes back");
  }

  const TrainingOptions& options_;
  const Dataset& data_;
  TrainingSchedule schedule_;
  Stepper stepper_;
  LossLimit limit_{0, 0};
  std::optional<std::int64_t> exploded_step_;  ///< The first since the last save at which the loss was past the limit.
  std::vector<TrainingStep> history_;          ///< From step 0 on.
  std::int64_t saved_step_ = 0;
};

}  // namespace
}  // namespace training

TrainingResult train(const TrainableModel& model, const TrainingOptions& options,
                     const std::function<void(const TrainingStep&)>& on_step) {
  training::check_options(options, model.sizes());
  std::optional<training::RunFolder> folder;
  if (options.group.rank == 0) folder.emplace(model, options);
  if (std::array<float, 1> meeting{}; options.group.size > 1) options.group.sum({meeting});  // Now the folder exists.

  std::optional<training::SavedRun> saved;
  if (const auto file = options.out / models::checkpoint_file; io::is_listed(file)) saved.emplace(file);
  const TrainingOptions completed = saved ? saved->completed(options) : options;
  training::check_options(completed, model.sizes());
  const training::Dataset data{model, completed};
  training::Run run{model, completed, data, saved};
  const bool is_finished = run.finish(on_step);
  const std::span history = run.history();
  if (folder && history.size() > 1) {
    // A run that was killed may have got no further than its checkpoint.
    training::write_loss_curve(options.out, history);
    folder->save_model();
  }
  if (!is_finished) run.stop();
  return {.steps = {history.begin() + 1, history.end()}, .first_held_out_loss = history.front().held_out_loss};
}

}  // namespace ingot
