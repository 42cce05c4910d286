#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <ingot/error.hpp>
#include <ingot/training.hpp>
#include <nlohmann/json.hpp>
#include <thread>

#include "commands.hpp"
#include "model_arguments.hpp"
#include "mpi.hpp"
#include "terminal.hpp"

namespace ingot::cli {
namespace {

Cancellation interruption;

/// The first Ctrl-C, or a request to end, lets the run save. A second one ends the process.
void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interruption.cancel(); };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) {  // It stays ignored under nohup, and may come twice.
    action.sa_flags = SA_RESTART;
    ::sigaction(SIGHUP, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);  // Ctrl-C also ends the reader of a pipe, such as tee.
}

std::string as_duration(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

/// A line for each step, as far as they can be read.
class StepReport {
 public:
  void operator()(const TrainingStep& step) {
    const auto now = Clock::now();
    if (!first_step_) {
      first_step_ = step.step;
      start_ = now;
      if (step.step > 0) tell("note", fmt::format("resuming after step {} of {}", step.step, step.steps));
    } else {
      const auto made = static_cast<double>(step.step - *first_step_);
      tokens_ += static_cast<double>(step.tokens);
      const double seconds = std::chrono::duration<double>(now - start_).count() / made;
      show_status(
          fmt::format("step {} of {}: loss {:.4f}, {:.0f} tokens/s, {} left", step.step, step.steps, step.loss,
                      tokens_ / made / seconds, as_duration(seconds * static_cast<double>(step.steps - step.step))),
          /*is_last=*/step.step == step.steps);
    }
    if (step.held_out_loss) {
      tell(fmt::format("step {}", step.step), fmt::format("held-out loss {:.4f}", *step.held_out_loss));
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<std::int64_t> first_step_;
  Clock::time_point start_;
  double tokens_ = 0;
};

class Train final : public Command {
 public:
  Train() : Command{"train", "Fine-tune a model, or train a new one from its config.json and tokenizer"} {}

  void declare(Arguments& arguments) override {
    model_.declare(
        arguments, "Tokens in a sequence (default: up to 512 for text, and the model's limit for conversations)",
        "The precision: f32 or bf16; with --lora also q8, q6, q5, q4 or stored (default: as stored, but f32 for f16)");
    arguments.option("--data FILE", data_,
                     R"(Plain text, or JSON objects with "messages", with a "prompt" and a "completion", or with a )"
                     R"("text"; - is standard input (required))");
    arguments.option("--eval FILE", eval_, "Held-out data (default: the last twentieth of --data)");
    arguments.option("--too-long drop|cut", too_long_, "For a conversation past the context (default: an error)");
    arguments.option("--out DIR", out_, "The folder for the model, its checkpoint and the loss curve (required)");
    arguments.option("--steps N", options_.steps, {1}, "Updates of the weights (default: one pass over the data)");
    arguments.option("--batch N", batch_, {1},
                     "Sequences or conversations that each process takes at once (default: 4)");
    arguments.option("--accumulate N", accumulate_, {1}, "Batches in a step (default: 1)");
    arguments.option("--learning-rate R", options_.learning_rate, {},
                     "At its peak (default: 5e-5; 3e-4 with --lora; 1e-3 for a new model)");
    arguments.option("--warmup N", options_.warmup_steps, {}, "Steps before that peak (default: a twentieth)");
    arguments.option("--weight-decay D", options_.weight_decay, {}, "Of the matrices (default: 0.01)");
    arguments.option("--clip NORM", options_.max_gradient_norm, {},
                     "The greatest length of the gradient; 0 for any (default: 1)");
    arguments.flag("--no-dropout", no_dropout_, "Leave out the dropout that the model has");
    arguments.option("--seed S", seed_, {}, "Of new weights, the data's order and dropout (default: 0)");
    arguments.option("--lora RANK", rank_, {1}, "Train an adapter of this rank, and leave the model as it is");
    arguments.flag("--recompute", recomputes_, "Save memory on activations even if they would fit");
    arguments.option("--save-every N", save_every_, {1}, "Steps between checkpoints (default: 100)");
    arguments.flag("--resume", options_.resume, "Go on from the checkpoint in DIR, if there is one");
  }

  void run() override {
    if (!data_ || !out_) throw UsageError{"train needs --data FILE and --out DIR"};
    options_.data = existing(*data_);
    if (eval_) options_.eval = existing(*eval_);
    if (too_long_ && too_long_ != "drop" && too_long_ != "cut") throw UsageError{"--too-long is either drop or cut"};
    options_.out = *out_;
    const MpiJob job;
    const bool speaks = job.group().rank == 0;
    const LoadOptions shared = shared_options(job);
    complete_options(shared, job.group());

    const TrainableModel model = load(shared);
    if (speaks && model.is_new()) tell("note", "the folder has no weights, so training starts from random ones");
    catch_interruptions();
    const TrainingResult result = speaks ? train_aloud(model) : train(model, options_);
    job.finish();
    if (speaks) print_result(result);
  }

 private:
  static std::filesystem::path existing(const std::string& file) {
    if (std::error_code error; file == "-" || std::filesystem::exists(file, error)) return file;
    throw Error{ErrorCode::bad_file, fmt::format("{}: there is no such file", file)};
  }

  /// The processes on one machine share its cores, unless mpirun has done that, and its GPUs.
  LoadOptions shared_options(const MpiJob& job) const {
    if (job.local_size() > 1 && std::cmp_equal(cpu_threads(), std::thread::hardware_concurrency())) {
      set_cpu_threads(std::max(1, cpu_threads() / job.local_size()));
    }
    LoadOptions options = model_.load_options();
    if (job.group().rank > 0) options.monitor = {};
    if (!options.device && job.local_size() > 1) {
      std::vector<Device> devices = Device::enumerate();
      std::erase_if(devices, [best = Device::current()](Device device) { return device.type() != best.type(); });
      options.device = devices[job.local_rank() % devices.size()];
    }
    return options;
  }

  void complete_options(const LoadOptions& shared, const TrainingGroup& group) {
    options_.batch = batch_.value_or(options_.batch);
    options_.accumulate = accumulate_.value_or(options_.accumulate);
    options_.context = shared.context;
    options_.dropout = !no_dropout_;
    options_.seed = seed_.value_or(options_.seed);
    options_.save_every = save_every_.value_or(options_.save_every);
    if (too_long_) options_.too_long = too_long_ == "drop" ? TooLong::drop : TooLong::cut;
    if (recomputes_) options_.recompute = true;
    options_.group = group;
    options_.monitor = shared.monitor;
    options_.monitor.cancellation = &interruption;
  }

  TrainableModel load(const LoadOptions& shared) const {
    if (shared.adapter && rank_) throw UsageError{"an adapter that trains further keeps its rank, and takes no --lora"};
    const TrainableModelOptions options{.device = shared.device,
                                        .weights = shared.weights,
                                        .lora = rank_ ? std::optional{LoraOptions{*rank_}} : std::nullopt,
                                        .seed = options_.seed,
                                        .name = model_.location().hub_name(),
                                        .monitor = shared.monitor,
                                        .adapter = shared.adapter,
                                        .any_base = shared.any_base};
    try {
      return TrainableModel::load(model_.location().folder_for(options), options);
    } catch (const Error& error) {
      if (!std::string_view{error.what()}.ends_with("LoRA needs far less")) throw;
      throw Error{error.code(), fmt::format("{} (--lora RANK chooses that)", error.what())};
    }
  }

  TrainingResult train_aloud(const TrainableModel& model) const {
    try {
      return train(model, options_, StepReport{});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::context_full)
        throw Error{error.code(), fmt::format("{}; `--too-long drop` or `--too-long cut` goes on", error.what())};
      const bool can_go_on =
          error.code() == ErrorCode::cancelled || (error.code() == ErrorCode::diverged && !options_.resume);
      if (!can_go_on) throw;
      throw Error{error.code(), fmt::format("{}; to go on, add --resume", error.what())};
    }
  }

  void print_result(const TrainingResult& result) const {
    const TrainingStep& last = result.steps.back();
    if (!model_.json()) {
      print(fmt::format("Saved {} after step {}, with a loss of {:.4f}{}.\n", options_.out.string(), last.step,
                        last.loss,
                        last.held_out_loss ? fmt::format(" and a held-out loss of {:.4f}", *last.held_out_loss) : ""));
      return;
    }
    const auto or_null = [](std::optional<float> loss) { return loss ? Json(*loss) : Json{}; };
    Json losses = Json::array();
    for (const TrainingStep& step : result.steps) losses.push_back(step.loss);
    print_json({{"losses", losses},
                {"first_held_out_loss", or_null(result.first_held_out_loss)},
                {"held_out_loss", or_null(last.held_out_loss)}});
  }

  ModelArguments model_;
  TrainingOptions options_;
  std::optional<std::string> data_;
  std::optional<std::string> eval_;
  std::optional<std::string> too_long_;
  std::optional<std::string> out_;
  std::optional<std::int64_t> batch_;
  std::optional<std::int64_t> accumulate_;
  bool no_dropout_ = false;
  bool recomputes_ = false;
  std::optional<std::uint64_t> seed_;
  std::optional<std::int64_t> rank_;
  std::optional<std::int64_t> save_every_;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace ingot::cli
