#include <fmt/core.h>

#include <ingot/merge.hpp>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "interruption.hpp"
#include "model_arguments.hpp"
#include "terminal.hpp"

namespace ingot::cli {
namespace {

class Merge final : public Command {
 public:
  Merge() : Command{"merge", "Add an adapter to its model's weights, and save them as a model"} {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments, "Not used here", "f32 or bf16 (default: as stored, but bf16 for quantized weights)");
    arguments.option("--out DIR", out_, "The folder to write, which must be new or empty");
  }

  void run() override {
    if (!out_) throw UsageError{"merge needs --out"};
    const LoadOptions loading = model_.load_options();
    if (loading.context) throw UsageError{"merge takes no --context; the saved model keeps its own"};
    if (!loading.adapter) throw UsageError{"merge takes an adapter, such as `ingot train --lora` writes"};
    const std::filesystem::path model = model_.location().folder();
    MergeOptions options{.weights = loading.weights, .any_base = loading.any_base, .monitor = loading.monitor};
    const Interruption interruption;  // So that Ctrl-C leaves no unfinished folder.
    options.monitor.cancellation = &Interruption::cancellation();
    merge(model, *loading.adapter, *out_, options);
    model_.json() ? print_json({{"folder", *out_}}) : print(fmt::format("Saved {}.\n", *out_));
  }

 private:
  ModelArguments model_;
  std::optional<std::string> out_;
};

}  // namespace

std::unique_ptr<Command> merge_command() { return std::make_unique<Merge>(); }

}  // namespace ingot::cli
