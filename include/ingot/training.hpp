#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <ingot/monitor.hpp>
#include <ingot/trainable_model.hpp>
#include <optional>
#include <span>
#include <vector>

namespace ingot {

/// One member's share of a sum, valid during its callback.
struct GroupSum {
  std::span<float> values{};
};

/// The processes, or threads, that train one model together. Each has its own copy of it and sees the same folders.
struct TrainingGroup {
  int rank = 0;  ///< Only rank 0 writes.
  int size = 1;
  /// Replaces the values by their sums over all members, which call it in the same order and get the same bits.
  std::function<void(const GroupSum&)> sum{};
};

/// What becomes of a conversation that has more tokens than the context. Later releases may add more.
enum class TooLong {
  refuse,  ///< Error (context_full), with its line.
  drop,
  cut,  ///< Its start is kept.
};

/// A run that resumes takes the optional values that it is not given from its checkpoint.
struct TrainingOptions {
  /// UTF-8 text, or JSON objects, one a line or all in an array. Either each has a "text", or each is a conversation:
  /// "messages", or a "prompt" and a "completion". Of those the loss counts only the replies. "-" is standard input.
  std::filesystem::path data{};
  std::filesystem::path out{};          ///< The folder for the model, the checkpoint and the loss curve.
  std::optional<std::int64_t> steps{};  ///< By default one pass over the data.
  std::int64_t batch = 4;               ///< Examples that each member of the group takes at once.
  std::int64_t accumulate = 1;          ///< Batches in a step.
  /// Tokens in a sequence. For text it is 512, or what the model and the data allow; for conversations, the model's.
  std::optional<std::int64_t> context{};
  std::optional<double> learning_rate{};       ///< By default 1e-3 for a new model, 3e-4 with LoRA, and otherwise 5e-5.
  std::optional<std::int64_t> warmup_steps{};  ///< By default a twentieth. The rate then falls to a tenth by a cosine.
  std::optional<double> weight_decay{};        ///< Of matrices; 0.01 by default.
  std::optional<double> max_gradient_norm{};   ///< 1 by default; 0 turns clipping off.
  bool dropout = true;                         ///< At the model's own rates.
  std::uint64_t seed = 0;                      ///< Of the data's order and of dropout.
  std::int64_t save_every = 100;               ///< Steps between checkpoints, which also measure the held-out loss.
  bool resume = false;                         ///< Goes on from the folder's checkpoint, if it has one.
  TrainingGroup group{};
  Monitor monitor{};  ///< Stages "data" and "train". A cancelled run saves all before it throws.
  std::optional<std::filesystem::path> eval{};  ///< Held-out data, in place of the last twentieth of `data`.
  TooLong too_long = TooLong::refuse;
  /// Whether activations are computed again instead of kept, with the same result. By default, if memory is short.
  std::optional<bool> recompute{};
};

/// Step 0 stands for the start, and has a held-out loss alone.
struct TrainingStep {
  std::int64_t step = 0;
  std::int64_t steps = 0;   ///< Of the whole run.
  std::int64_t tokens = 0;  ///< In this step, over the whole group.
  float loss = 0;           ///< Before the step's update.
  float learning_rate = 0;
  std::optional<float> held_out_loss{};  ///< After it.
};

struct TrainingResult {
  std::vector<TrainingStep> steps{};           ///< From 1 on, with those of the run that it resumed.
  std::optional<float> first_held_out_loss{};  ///< Before any of them.
};

/// Trains the model with AdamW and saves it.
///
/// Throws Error: bad_file for the data, a damaged checkpoint, or the folder, which must be empty or, with `resume`, one
/// that this wrote; invalid_argument, also for a model, data or batches unlike the checkpoint's; context_full;
/// out_of_memory; diverged, if the loss explodes or is not finite; or cancelled. The last good checkpoint stays whole
/// in every case.
TrainingResult train(const TrainableModel& model, const TrainingOptions& options,
                     const std::function<void(const TrainingStep&)>& on_step = {});

}  // namespace ingot
