#include <ingot/hub.hpp>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "terminal.hpp"

namespace ingot::cli {
namespace {

class Pull final : public Command {
 public:
  Pull() : Command{"pull", "Download a model into the Hugging Face cache, and print its folder"} {}

  void declare(Arguments& arguments) override {
    arguments.positional(
        "NAME", name_,
        "A Hugging Face name such as HuggingFaceTB/SmolLM2-135M-Instruct, or NAME:Q4_K_M for one GGUF file");
    arguments.option("--revision REVISION", revision_, "A branch, tag or commit (default: main)");
    arguments.flag("--update", update_, "Ask for a newer commit even if the model is cached");
    arguments.flag("--json", json_, "Print the result as JSON");
  }

  void run() override {
    const std::string folder =
        pull(name_, {.revision = revision_.value_or("main"), .update = update_, .monitor = terminal_monitor()});
    json_ ? print_json({{"folder", folder}}) : print(folder + '\n');
  }

 private:
  std::string name_;
  std::optional<std::string> revision_;
  bool update_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> pull_command() { return std::make_unique<Pull>(); }

}  // namespace ingot::cli
