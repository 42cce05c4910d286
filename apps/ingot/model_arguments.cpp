#include "model_arguments.hpp"

#include <fmt/core.h>

#include <ingot/config.hpp>
#include <ingot/error.hpp>
#include <ingot/hub.hpp>

#include "terminal.hpp"

namespace ingot::cli {
namespace {

constexpr auto adapter_config = "adapter_config.json";

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

}  // namespace

void ModelArguments::declare(Arguments& arguments, const std::string& context_help, const std::string& weights_help) {
  arguments.positional("MODEL", model_, "A folder, or a Hugging Face name such as HuggingFaceTB/SmolLM2-135M-Instruct");
  arguments.option("--device ID", device_, "One of `ingot devices` (default: the fastest)");
  arguments.option("--threads N", threads_, {1, 1024}, "CPU threads (default: one per usable core)");
  arguments.option("--context N", context_, {1}, context_help);
  arguments.option("--weights FORMAT", weights_, weights_help);
  arguments.flag("--json", json_, "Print the result as JSON");
}

LoadOptions ModelArguments::load_options() const {
  if (threads_) set_cpu_threads(static_cast<int>(*threads_));
  return {.device = device_ ? std::optional{Device::get(*device_)} : std::nullopt,
          .weights = weights_,
          .context = context_,
          .adapter = is_adapter() ? std::optional{model_} : std::nullopt,
          .monitor = terminal_monitor()};
}

bool ModelArguments::is_adapter() const { return is_present(std::filesystem::path{model_} / adapter_config); }

std::string ModelArguments::base_model() const {
  return is_adapter() ? Config::load(std::filesystem::path{model_} / adapter_config).text("base_model_name_or_path")
                      : model_;
}

std::optional<std::string> ModelArguments::hub_name() const {
  std::string name = base_model();
  return is_present(name) ? std::nullopt : std::optional{std::move(name)};
}

std::filesystem::path ModelArguments::folder(bool needs_weights) const {
  std::string name = base_model();
  if (is_present(name)) return name;
  const std::string origin = is_adapter() ? fmt::format("{} adapts the model ", model_) : "";
  if (name.starts_with('/') || name.starts_with('.')) {
    throw Error{ErrorCode::bad_file, fmt::format("{}{}: there is no such folder", origin, name)};
  }
  try {
    return pull(name, {.weights = needs_weights, .monitor = terminal_monitor()});
  } catch (const Error& error) {
    throw Error{error.code(), fmt::format("{}\"{}\"{} is no folder here, and cannot be downloaded: {}", origin, name,
                                          origin.empty() ? "" : ", which", error.what())};
  }
}

Tokenizer ModelArguments::tokenizer() const {
  const bool has_own = is_present(std::filesystem::path{model_} / "tokenizer.json");
  return Tokenizer::load(has_own ? std::filesystem::path{model_} : folder(/*needs_weights=*/false));
}

std::optional<ChatTemplate> ModelArguments::chat_template() const {
  std::optional<ChatTemplate> own = is_adapter() ? ChatTemplate::load(model_) : std::nullopt;
  return own ? own : ChatTemplate::load(folder(/*needs_weights=*/false));
}

ChatTemplate ModelArguments::require_chat_template(std::string_view remedy) const {
  std::optional<ChatTemplate> found = chat_template();
  if (!found)
    throw Error{ErrorCode::unsupported, fmt::format("{}: the model has no chat template; {}", model_, remedy)};
  return *std::move(found);
}

ModelInfo ModelArguments::inspect(LoadOptions options) const {
  const auto files = folder(/*needs_weights=*/false);
  options.monitor = {};  // Loading would repeat its warnings.
  try {
    return LanguageModel::inspect(files, options);
  } catch (const Error& error) {
    if (!hub_name() || error.code() != ErrorCode::bad_file) throw;
  }
  options.random_weights = true;  // The cache may have only some of the shards so far.
  return LanguageModel::inspect(files, options);
}

LanguageModel ModelArguments::load(const LoadOptions& options) const {
  return LanguageModel::load(folder(!options.random_weights), options);
}

}  // namespace ingot::cli
