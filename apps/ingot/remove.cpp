#include <fmt/core.h>

#include <algorithm>
#include <ingot/bytes.hpp>
#include <ingot/hub.hpp>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "terminal.hpp"

namespace ingot::cli {
namespace {

class RemoveModel final : public Command {
 public:
  RemoveModel() : Command{"remove", "Delete a model from the Hugging Face cache"} {}

  void declare(Arguments& arguments) override {
    arguments.positional("NAME", name_, "One of `ingot list`, or NAME:Q4_K_M for one GGUF file");
    arguments.option("--revision REVISION", revision_, "A branch, tag or commit (default: main)");
    arguments.flag("--all", all_, "Every revision");
    arguments.flag("--json", json_, "Print the result as JSON");
  }

  void run() override {
    if (all_ && revision_) throw UsageError{"--all and --revision exclude each other"};
    const std::uint64_t freed = remove_cached(name_, {.revision = revision_.value_or("main"), .all_revisions = all_});
    const std::vector<CachedModel> models = cached_models();
    const auto rest = std::ranges::find(models, name_.substr(0, name_.find(':')), &CachedModel::name);
    const std::uint64_t left = rest == models.end() ? 0 : rest->bytes;
    if (json_) {
      print_json({{"freed_bytes", freed}, {"left_bytes", left}});
      return;
    }
    print(fmt::format("Freed {}.\n", format_bytes(freed)));
    if (left > 0) print(fmt::format("{} stay; `ingot remove {} --all` frees them.\n", format_bytes(left), rest->name));
  }

 private:
  std::string name_;
  std::optional<std::string> revision_;
  bool all_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> remove_command() { return std::make_unique<RemoveModel>(); }

}  // namespace ingot::cli
