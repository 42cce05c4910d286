#include <fmt/ranges.h>

#include <algorithm>
#include <ingot/bytes.hpp>
#include <ingot/hub.hpp>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "terminal.hpp"

namespace ingot::cli {
namespace {

class ListModels final : public Command {
 public:
  ListModels() : Command{"list", "Show the models in the Hugging Face cache, with their sizes"} {}

  void declare(Arguments& arguments) override { arguments.flag("--json", json_, "Print the result as JSON"); }

  void run() override {
    const std::vector<CachedModel> models = cached_models();
    json_ ? print_json(as_json(models)) : print(as_table(models));
  }

 private:
  static Json as_json(const std::vector<CachedModel>& models) {
    Json all = Json::array();
    for (const CachedModel& model : models) {
      Json revisions = Json::array();
      for (const CachedRevision& own : model.revisions) {
        revisions.push_back(
            {{"commit", own.commit}, {"names", own.names}, {"gguf_files", own.gguf_files}, {"bytes", own.bytes}});
      }
      all.push_back(
          {{"name", model.name}, {"folder", model.folder.string()}, {"bytes", model.bytes}, {"revisions", revisions}});
    }
    return {{"models", all}};
  }

  static std::string as_table(const std::vector<CachedModel>& models) {
    if (models.empty()) return "The cache has no models; `ingot pull NAME` downloads one.\n";
    std::size_t width = 0;
    for (const CachedModel& model : models) width = std::max(width, model.name.size());
    std::string table;
    for (const CachedModel& model : models) {
      table += fmt::format("{:<{}}  {:>10} ", model.name, width, format_bytes(model.bytes));
      for (const CachedRevision& own : model.revisions) {
        table += ' ' + (own.names.empty() ? own.commit : fmt::format("{}", fmt::join(own.names, " ")));
        if (!own.gguf_files.empty()) table += fmt::format(" ({})", fmt::join(own.gguf_files, ", "));
      }
      table += '\n';
    }
    return table;
  }

  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> list_command() { return std::make_unique<ListModels>(); }

}  // namespace ingot::cli
