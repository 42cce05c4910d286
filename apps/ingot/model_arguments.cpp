#include "model_arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <ingot/error.hpp>
#include <ingot/hub.hpp>

#include "terminal.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto adapter_config = "adapter_config.json";

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_model_folder(const fs::path& path) {
  return !path.empty() && (is_present(path / "config.json") || is_present(path / adapter_config) ||
                           (path.extension() == ".gguf" && is_present(path)));
}

/// Of the models that Ingot runs, only GPT-2's have names without an owner.
bool is_like_a_name(std::string_view text) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '-' || c == '_' || c == '.' || c == ':';
  };
  const bool has_owner = text.find('/') != std::string_view::npos;
  return std::ranges::all_of(text, is_allowed) && (has_owner || text.starts_with("gpt2") || text == "distilgpt2");
}

}  // namespace

fs::path adapter_folder(const std::string& name) {
  fs::path folder = find_model(name, {.weights = false, .monitor = terminal_monitor()});
  if (is_present(folder / adapter_config)) return folder;
  throw Error{ErrorCode::bad_file, fmt::format("{}: it is no adapter, for it has no {}", name, adapter_config)};
}

void ModelArguments::declare(Arguments& arguments, const std::string& context_help, const std::string& weights_help) {
  arguments.positional("MODEL", model_,
                       "A folder, a GGUF file, or a Hugging Face name such as HuggingFaceTB/SmolLM2-135M-Instruct; "
                       "NAME:Q4_K_M is one GGUF file");
  arguments.option("--base MODEL", base_,
                   "For an adapter: the model to apply it to, in place of the one that it names");
  arguments.option("--device ID", device_, "One of `ingot devices` (default: the fastest)");
  arguments.option("--threads N", threads_, {1, 1024}, "CPU threads (default: one per usable core)");
  arguments.option("--context N", context_, {1}, context_help);
  arguments.option("--weights FORMAT", weights_, weights_help);
  arguments.flag("--json", json_, "Print the result as JSON");
}

void ModelArguments::declare_cache(Arguments& arguments) {
  arguments.option("--cache FORMAT", cache_,
                   "Of keys and values: f32, bf16 or q8 (default: bf16, or f32 with weights in f32)");
}

void ModelArguments::declare_draft(Arguments& arguments, std::string_view usual) {
  arguments.option("--draft off|lookup|MODEL", draft_,
                   fmt::format("How to guess tokens ahead: from the text so far, or also with a smaller model "
                               "(default: {})",
                               usual));
}

std::optional<Drafting> ModelArguments::drafting() const {
  if (!draft_) return std::nullopt;
  if (draft_ == "off" || draft_ == "lookup") return draft_ == "off" ? Draft::off : Draft::lookup;
  if (!is_present(*draft_) && !is_like_a_name(*draft_))
    throw UsageError{fmt::format("--draft: \"{}\" is not off, lookup or a model", *draft_)};
  return find_model(*draft_, {.monitor = terminal_monitor()});
}

bool ModelArguments::is_swapped_with(const std::string& next) const {
  return !is_present(model_) && (is_model_folder(next) || (is_like_a_name(next) && !is_like_a_name(model_)));
}

LoadOptions ModelArguments::load_options() const {
  if (threads_) set_cpu_threads(static_cast<int>(*threads_));
  return {.device = device_ ? std::optional{Device::get(*device_)} : std::nullopt,
          .weights = weights_,
          .context = context_,
          .adapter = location().adapter(),
          .monitor = terminal_monitor(),
          .any_base = base_.has_value(),
          .cache = cache_,
          .draft = drafting()};
}

const ModelLocation& ModelArguments::location() const {
  if (location_) return *location_;
  ModelLocation found{model_, {.base = base_, .monitor = terminal_monitor()}};
  if (base_ && !found.adapter()) throw UsageError{fmt::format("--base is for an adapter, and {} is none", model_)};
  return location_.emplace(std::move(found));
}

Tokenizer ModelArguments::tokenizer() const {
  const fs::path base = location().folder(/*weights=*/false);
  return Tokenizer::load(location().adapter().value_or(base), base);
}

std::optional<ChatTemplate> ModelArguments::chat_template() const {
  const std::optional<fs::path>& adapter = location().adapter();
  std::optional<ChatTemplate> own = adapter ? ChatTemplate::load(*adapter) : std::nullopt;
  return own ? own : ChatTemplate::load(location().folder(/*weights=*/false));
}

ChatTemplate ModelArguments::require_chat_template(std::string_view remedy) const {
  std::optional<ChatTemplate> found = chat_template();
  if (!found)
    throw Error{ErrorCode::unsupported, fmt::format("{}: the model has no chat template; {}", model_, remedy)};
  return *std::move(found);
}

ModelInfo ModelArguments::inspect(LoadOptions options) const try {
  const auto files = location().folder(/*weights=*/false);
  try {
    return LanguageModel::inspect(files, options);
  } catch (const Error& error) {
    if (!location().hub_name() || error.code() != ErrorCode::bad_file || !is_directory(files)) throw;
  }
  options.random_weights = true;  // The cache may have only some of the shards so far.
  return LanguageModel::inspect(files, options);
} catch (const Error& error) {
  throw with_remedy(error);
}

LanguageModel ModelArguments::load(const LoadOptions& options) const try {
  return LanguageModel::load(location().folder_for(options), options);
} catch (const Error& error) {
  throw with_remedy(error);
}

Embedder ModelArguments::load_embedder(const LoadOptions& options) const try {
  return Embedder::load(location().folder_for(options, /*embeds=*/true), options);
} catch (const Error& error) {
  throw with_remedy(error);
}

Reranker ModelArguments::load_reranker(const LoadOptions& options) const try {
  return Reranker::load(location().folder_for(options, /*embeds=*/true), options);
} catch (const Error& error) {
  throw with_remedy(error);
}

ModelArguments ModelArguments::for_model(std::string model) const {
  ModelArguments other;
  other.model_ = std::move(model);
  other.device_ = device_;
  return other;
}

Error ModelArguments::with_remedy(const Error& error) const {
  std::string message = error.what();
  const std::optional<std::string> name = location().hub_name();
  if (name && error.code() == ErrorCode::bad_file && message.find("cut off") != std::string::npos) {
    message += fmt::format("; `ingot pull {} --update` downloads it again", *name);
  }
  if (error.code() == ErrorCode::out_of_memory && message.ends_with("would fit"))
    message += " (--weights chooses that)";
  const bool is_about_the_base =
      message.find("adapter_") == std::string::npos && message.find("--base") == std::string::npos;
  if (location().adapter() && !base_ && error.code() != ErrorCode::out_of_memory && is_about_the_base) {
    message += " (--base MODEL applies the adapter to a model of your choice)";
  }
  return {error.code(), message};
}

}  // namespace ingot::cli
