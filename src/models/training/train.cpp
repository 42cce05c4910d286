// The training loop. All that is random follows from the seed and the number of a sequence in the run, so a checkpoint
// needs no more state than its step, and a group takes the same sequences as one process with a larger batch.
#include <algorithm>
#include <array>
#include <cmath>
#include <ingot/training.hpp>

#include "io/hub/model_files.hpp"
#include "io/json.hpp"
#include "models/generation_config.hpp"
#include "models/training/course.hpp"
#include "models/training/data_file.hpp"
#include "models/training/loss_curve.hpp"
#include "models/training/saved_run.hpp"
#include "models/training/stepper.hpp"
#include "models/training/token_store.hpp"
#include "models/training/trainable_state.hpp"
#include "nn/adapters.hpp"
#include "runtime/fail.hpp"
#include "runtime/memory.hpp"
#include "tensor/split_mix.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace training {
namespace {

using ModelState = detail::Access::State<TrainableModel>;

// The streams of random numbers that the seed starts.
constexpr std::uint64_t order_stream = 0;
constexpr std::uint64_t dropout_stream = 1;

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

void tokenize_data(const ModelState& model, const TrainingOptions& options, TokenStore& store) {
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

Stepper fitting_stepper(const TrainableModel& model, const TrainingOptions& options, const Course& course) {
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
  Run(const TrainableModel& model, const TrainingOptions& options, const TokenStore& tokens)
      : options_{options},
        tokens_{tokens},
        course_{model, options, tokens},
        stepper_{fitting_stepper(model, options, course_)} {
    if (io::is_listed(file())) history_ = restore_run(file(), course_.settings, stepper_.state(), options.monitor);
    for (TrainingStep& step : history_) step = numbered(step);
    saved_step_ = std::max<std::int64_t>(0, done());
    require(done() <= course_.steps, "{}: it has made {} steps, but this run has only {}", file().string(), done(),
            course_.steps);
    require_agreement();
  }

  /// Returns false if it was cancelled. Either way, the last step is in the checkpoint.
  bool finish(const std::function<void(const TrainingStep&)>& on_step) {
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
      if (summed(options_.monitor.cancellation && options_.monitor.cancellation->cancelled() ? 1 : 0) > 0) {
        save_on_the_way();
        return false;
      }
      take_step();
      if (done() % options_.save_every == 0 || done() == course_.steps) {
        history_.back().held_out_loss = held_out_loss();
        save();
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
  std::filesystem::path file() const { return options_.out / checkpoint_file; }
  std::int64_t done() const { return std::ssize(history_) - 1; }

  TrainingStep numbered(TrainingStep step) const {
    step.steps = course_.steps;
    step.tokens = step.step > 0 ? course_.sequences * course_.length : 0;
    return step;
  }

  float summed(float value) const {
    if (options_.group.size > 1) options_.group.sum({std::span{&value, 1}});
    return value;
  }

  void require_agreement() const {
    const io::Json shared{course_.settings.fixed, course_.settings.adjustable, done(), options_.save_every};
    const std::uint64_t digest = digest_of(shared.dump());
    const auto own = static_cast<float>(digest % 4096);  // Small, so that the sums are exact.
    const bool differs = summed(own) != own * static_cast<float>(options_.group.size);
    require(summed(differs ? 1 : 0) == 0, "train: the members of the group see different data, options or checkpoints");
  }

  void append_window(Batch& batch, std::int64_t window, std::uint64_t seed = 0) const {
    std::vector<TokenId> tokens(course_.length + 1);
    tokens_.read(course_.start_of(window), tokens);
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
        save_run(file(), course_.settings, stepper_.state(), history_);
      } catch (const Error& error) {
        fail(error.code(), "{}. {}", error.what(), what_is_kept());
      }
      write_loss_curve(options_.out, history_);
    }
    saved_step_ = done();
  }

  void save_on_the_way() {
    if (saved_step_ == done()) return;
    loss_over(0, 1);
    save();
  }

  const TrainingOptions& options_;
  const TokenStore& tokens_;
  Course course_;
  Stepper stepper_;
  std::vector<TrainingStep> history_;  ///< From step 0 on.
  std::int64_t saved_step_ = 0;
};

}  // namespace
}  // namespace training

TrainingResult train(const TrainableModel& model, const TrainingOptions& options,
                     const std::function<void(const TrainingStep&)>& on_step) {
  training::check_options(options, model.sizes());
  const auto& state = *detail::Access::state(model);
  std::optional<training::OutputFolder> folder;
  if (options.group.rank == 0) training::refuse_earlier_run(folder.emplace(options.out), options.resume);
  if (std::array<float, 1> meeting{}; options.group.size > 1) options.group.sum({meeting});  // Now the folder exists.

  training::TokenStore tokens{options.out};
  training::tokenize_data(state, options, tokens);
  TrainingOptions completed = options;
  if (!options.steps) completed.steps = training::planned_steps(options.out / training::checkpoint_file);
  training::Run run{model, completed, tokens};
  const bool is_finished = run.finish(on_step);
  const std::span history = run.history();
  if (folder && history.size() > 1) {
    // A run that was killed may have got no further than its checkpoint.
    training::write_loss_curve(options.out, history);
    state.save_into(*folder);
  }
  if (!is_finished) run.stop();
  return {.steps = {history.begin() + 1, history.end()}, .first_held_out_loss = history.front().held_out_loss};
}

}  // namespace ingot
