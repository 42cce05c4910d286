#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "model_arguments.hpp"
#include "terminal.hpp"

namespace ingot::cli {
namespace {

class Inspect final : public Command {
 public:
  Inspect() : Command{"inspect", "Say how much memory a model needs, without loading it"} {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    model_.declare_cache(arguments);
  }

  void run() override {
    const ModelInfo info = model_.inspect(model_.load_options());
    if (model_.json()) {
      print_json({{"weight_bytes", info.weight_bytes},
                  {"cache_bytes", info.cache_bytes},
                  {"workspace_bytes", info.workspace_bytes},
                  {"model_type", info.model_type},
                  {"parameters", info.parameters},
                  {"vocabulary", info.vocabulary},
                  {"context", info.context},
                  {"weights", to_string(info.weights)},
                  {"quantization", info.quantization},
                  {"cache", to_string(info.cache)}});
      return;
    }
    print(fmt::format("model      {}, {} parameters, a vocabulary of {}\n", info.model_type, info.parameters,
                      info.vocabulary));
    print(fmt::format("weights    {} {} {}{}\n", format_bytes(info.weight_bytes),
                      info.weights == Weights::stored ? "as" : "in", to_string(info.weights),
                      info.quantization.empty() ? "" : fmt::format("; the file has {}", info.quantization)));
    print(fmt::format("cache      {} when a context of {} tokens is full\n", format_bytes(info.cache_bytes),
                      info.context));
    print(fmt::format("workspace  {}\n", format_bytes(info.workspace_bytes)));
    print(fmt::format("total      {}\n", format_bytes(info.weight_bytes + info.cache_bytes + info.workspace_bytes)));
  }

 private:
  ModelArguments model_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace ingot::cli
