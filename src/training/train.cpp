// The training loop. All that is random follows from the seed and the number of a sequence in the run, so a checkpoint
// needs no more state than its step, and a group takes the same sequences as one process with a larger batch.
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

Stepper fitting_stepper(const TrainableModel& model, const TrainingOptions& options, const TrainingSchedule& schedule) {
  const auto measure = [&] {
    const tensor::DryRun dry_run;
    const Stepper stepper{model, options, schedule.windows.length(), schedule.adamw};
    return dry_run.bytes();
  };
  runtime::require_free_memory(
      model.device(), measure(),
      fmt::format("training on batches of {} by {} tokens", options.batch, schedule.windows.length()));
  return {model, options, schedule.windows.length(), schedule.adamw};
}

class Run {
 public:
  Run(const TrainableModel& model, const TrainingOptions& options, const TokenizedData& data,
      const std::optional<SavedRun>& saved)
      : options_{options}, schedule_{model, options, data}, stepper_{fitting_stepper(model, options, schedule_)} {
    if (saved) saved->require_same(schedule_.settings, data, options.monitor);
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
    step.tokens = step.step > 0 ? schedule_.sequences * schedule_.windows.length() : 0;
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

  void append_window(Batch& batch, std::int64_t window, std::uint64_t seed = 0) const {
    const std::vector<TokenId> tokens = schedule_.windows.read(window);
    batch.inputs.insert(batch.inputs.end(), tokens.begin(), tokens.end() - 1);
    batch.labels.insert(batch.labels.end(), tokens.begin() + 1, tokens.end());
    batch.seeds.push_back(seed);
  }

  Batch training_batch(std::int64_t number) const {
    const TrainingGroup& group = options_.group;
    const std::int64_t first = done() * schedule_.sequences + (number * group.size + group.rank) * options_.batch;
    const std::int64_t windows = schedule_.windows.trained();
    Batch batch;
    for (std::int64_t sequence = first; sequence < first + options_.batch; ++sequence) {
      const std::uint64_t order = split_mix(split_mix(options_.seed, order_stream), sequence / windows);
      append_window(batch, shuffled(sequence % windows, windows, order),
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

  /// The mean over `count` windows, `stride` apart, which the members share the work of.
  float loss_over(std::int64_t first, std::int64_t count, std::int64_t stride) {
    float total = 0;
    for (std::int64_t i = options_.group.rank; i < count; i += options_.group.size) {
      Batch sequence;
      append_window(sequence, first + i * stride);
      total += stepper_.loss_of(sequence);
    }
    return summed(total) / static_cast<float>(count);
  }

  /// Over the same few hundred tokens or more each time, from all parts of the training data.
  float sample_loss() {
    const Windows& windows = schedule_.windows;
    const std::int64_t count = std::min(windows.trained(), std::clamp<std::int64_t>(512 / windows.length(), 4, 32));
    return loss_over(0, count, windows.trained() / count);
  }

  std::optional<float> held_out_loss() {
    const Windows& windows = schedule_.windows;
    if (windows.held_out() == 0) return std::nullopt;
    return finite(loss_over(windows.trained(), windows.held_out(), 1));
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
  const training::TokenizedData data{model, completed};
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
