#include <fmt/core.h>

#include <ingot/bytes.hpp>
#include <ingot/quantize.hpp>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "interruption.hpp"
#include "model_arguments.hpp"
#include "terminal.hpp"

namespace ingot::cli {
namespace {

class Quantize final : public Command {
 public:
  Quantize() : Command{"quantize", "Save a model with fewer bits a weight, calibrated to stay close to it"} {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments, "Not used here", "q4, q5, q6 or q8 (default: q4)");
    arguments.option("--out DIR", out_, "The folder to write, which must be new or empty");
    arguments.option("--calibration FILE", calibration_,
                     "Text or conversations to calibrate on, or none (default: the model writes its own)");
    arguments.option("--calibration-tokens N", tokens_, {1}, "How many tokens to calibrate on (default: 32768)");
    arguments.option("--size MIB", mebibytes_, {0, 1e9},
                     "The most for the weights' file (default: the size of --weights)");
    arguments.option("--seed N", seed_, {0}, "Of the text that the model writes (default: 0)");
  }

  void run() override {
    if (!out_) throw UsageError{"quantize needs --out"};
    const LoadOptions loading = model_.load_options();
    if (loading.context) throw UsageError{"quantize takes no --context; the saved model keeps its own"};
    if (loading.adapter) throw UsageError{"quantize takes a model, not an adapter; `ingot merge` makes one of it"};
    QuantizeOptions options{.weights = loading.weights.value_or(Weights::q4),
                            .calibrates = calibration_ != "none",
                            .calibration_tokens = tokens_,
                            .seed = static_cast<std::uint64_t>(seed_.value_or(0)),
                            .device = loading.device,
                            .monitor = loading.monitor};
    if (calibration_ && options.calibrates) options.calibration_text = *calibration_;
    if (mebibytes_) options.bytes = static_cast<std::uint64_t>(*mebibytes_ * (1 << 20));
    const std::filesystem::path model = model_.location().folder(/*weights=*/true, /*embeds=*/true);
    const Interruption interruption;  // So that Ctrl-C leaves no unfinished folder.
    options.monitor.cancellation = &Interruption::cancellation();
    report(quantize(model, *out_, options), *out_);
  }

 private:
  void report(const QuantizeResult& result, const std::string& folder) const {
    if (model_.json()) {
      print_json({{"folder", folder},
                  {"bytes", result.bytes},
                  {"bits_per_weight", result.bits_per_weight},
                  {"weights_by_format", result.weights_by_format},
                  {"kl", result.kl ? Json(*result.kl) : Json()},
                  {"held_out_tokens", result.held_out_tokens}});
      return;
    }
    print(fmt::format("saved  {}\nsize   {}, {:.2f} bits a weight\n", folder, format_bytes(result.bytes),
                      result.bits_per_weight));
    if (result.kl)
      print(
          fmt::format("KL     {:.4g} from the original, on {} held-out tokens\n", *result.kl, result.held_out_tokens));
  }

  ModelArguments model_;
  std::optional<std::string> out_;
  std::optional<std::string> calibration_;
  std::optional<std::int64_t> tokens_;
  std::optional<double> mebibytes_;
  std::optional<std::int64_t> seed_;
};

}  // namespace

std::unique_ptr<Command> quantize_command() { return std::make_unique<Quantize>(); }

}  // namespace ingot::cli
