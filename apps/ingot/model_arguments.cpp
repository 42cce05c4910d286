#include "model_arguments.hpp"

#include <fmt/core.h>

#include <ingot/error.hpp>
#include <ingot/hub.hpp>

#include "terminal.hpp"

namespace ingot::cli {

void ModelArguments::declare(Arguments& arguments) {
  arguments.positional("MODEL", model_, "A folder, or a Hugging Face name such as HuggingFaceTB/SmolLM2-135M-Instruct");
  arguments.option("--device ID", device_, "One of `ingot devices` (default: the fastest)");
  arguments.option("--threads N", threads_, {1, 1024}, "CPU threads (default: one per usable core)");
  arguments.option("--context N", context_, {1}, "The most tokens in a sequence (default: the model's limit)");
  arguments.option("--weights FORMAT", weights_, "f32, bf16, q8 or q4 (default: bf16 for bf16 files, else f32)");
  arguments.flag("--json", json_, "Print the result as JSON");
}

LoadOptions ModelArguments::load_options() const {
  if (threads_) set_cpu_threads(static_cast<int>(*threads_));
  return {.device = device_ ? std::optional{Device::get(*device_)} : std::nullopt,
          .weights = weights_,
          .context = context_,
          .monitor = terminal_monitor()};
}

bool ModelArguments::is_local() const {
  std::error_code ignored;
  return std::filesystem::exists(model_, ignored);
}

std::filesystem::path ModelArguments::folder(bool needs_weights) const {
  if (is_local()) return model_;
  if (model_.starts_with('/') || model_.starts_with('.')) {
    throw Error{ErrorCode::bad_file, fmt::format("{}: there is no such folder", model_)};
  }
  try {
    return pull(model_, {.weights = needs_weights, .monitor = terminal_monitor()});
  } catch (const Error& error) {
    throw Error{error.code(),
                fmt::format("\"{}\" is no folder here, and cannot be downloaded: {}", model_, error.what())};
  }
}

ModelInfo ModelArguments::inspect(LoadOptions options) const {
  const auto files = folder(/*needs_weights=*/false);
  options.monitor = {};  // Loading would repeat its warnings.
  try {
    return LanguageModel::inspect(files, options);
  } catch (const Error& error) {
    if (is_local() || error.code() != ErrorCode::bad_file) throw;
  }
  options.random_weights = true;  // The cache may have only some of the shards so far.
  return LanguageModel::inspect(files, options);
}

LanguageModel ModelArguments::load(const LoadOptions& options) const {
  return LanguageModel::load(folder(!options.random_weights), options);
}

}  // namespace ingot::cli
