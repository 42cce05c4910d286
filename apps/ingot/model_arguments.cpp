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
  arguments.option("--weights FORMAT", weights_, "f32 or bf16 (default: bf16 for bf16 files, else f32)");
  arguments.flag("--json", json_, "Print the result as JSON");
}

LoadOptions ModelArguments::load_options() const {
  if (threads_) set_cpu_threads(static_cast<int>(*threads_));
  return {.device = device_ ? Device::get(*device_) : Device::best(),
          .weights = weights_,
          .context = context_,
          .monitor = terminal_monitor()};
}

std::filesystem::path ModelArguments::folder(bool needs_weights) const {
  if (std::error_code ignored; std::filesystem::exists(model_, ignored)) return model_;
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

LanguageModel load_for_prompt(const std::filesystem::path& folder, const LoadOptions& options, std::int64_t tokens) {
  const std::int64_t context =
      LanguageModel::inspect(folder, {.device = options.device, .context = options.context}).context;
  if (tokens > context) {
    throw Error{ErrorCode::context_full,
                fmt::format("the prompt has {} tokens, but the context holds {}", tokens, context)};
  }
  return LanguageModel::load(folder, options);
}

}  // namespace ingot::cli
