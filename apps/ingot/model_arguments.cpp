#include "model_arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <ingot/config.hpp>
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
          .adapter = source().adapter,
          .monitor = terminal_monitor(),
          .any_base = base_.has_value(),
          .cache = cache_,
          .draft = drafting()};
}

const ModelArguments::Source& ModelArguments::source() const {
  if (source_) return *source_;
  const fs::path own = find_model(model_, {.weights = false, .monitor = terminal_monitor()});
  if (!is_present(own / adapter_config)) {
    if (base_) throw UsageError{fmt::format("--base is for an adapter, and {} is none", model_)};
    return source_.emplace(Source{.base = model_});
  }
  if (base_) return source_.emplace(Source{.base = *base_, .adapter = own});
  const Config config = Config::load(own / adapter_config);
  if (config.text("base_model_name_or_path", "").empty()) {
    throw Error{ErrorCode::bad_file, fmt::format("{}: the adapter does not name its model; --base does", model_)};
  }
  return source_.emplace(Source{config.text("base_model_name_or_path"), config.text("revision", "main"), own});
}

std::optional<std::string> ModelArguments::hub_name() const {
  return is_present(source().base) ? std::nullopt : std::optional{source().base};
}

fs::path ModelArguments::folder(bool needs_weights, bool embeds) const {
  const Source& files = source();
  try {
    return find_model(
        files.base,
        {.revision = files.revision, .weights = needs_weights, .monitor = terminal_monitor(), .embeds = embeds});
  } catch (const Error& error) {
    if (!files.adapter || base_) throw;
    throw Error{error.code(), fmt::format("{} adapts the model {}: {}", model_, files.base, error.what())};
  }
}

Tokenizer ModelArguments::tokenizer() const {
  const fs::path base = folder(/*needs_weights=*/false);
  return Tokenizer::load(source().adapter.value_or(base), base);
}

std::optional<ChatTemplate> ModelArguments::chat_template() const {
  const std::optional<fs::path>& adapter = source().adapter;
  std::optional<ChatTemplate> own = adapter ? ChatTemplate::load(*adapter) : std::nullopt;
  return own ? own : ChatTemplate::load(folder(/*needs_weights=*/false));
}

ChatTemplate ModelArguments::require_chat_template(std::string_view remedy) const {
  std::optional<ChatTemplate> found = chat_template();
  if (!found)
    throw Error{ErrorCode::unsupported, fmt::format("{}: the model has no chat template; {}", model_, remedy)};
  return *std::move(found);
}

ModelInfo ModelArguments::inspect(LoadOptions options) const try {
  const auto files = folder(/*needs_weights=*/false);
  try {
    return LanguageModel::inspect(files, options);
  } catch (const Error& error) {
    if (!hub_name() || error.code() != ErrorCode::bad_file || !is_directory(files)) throw;
  }
  options.random_weights = true;  // The cache may have only some of the shards so far.
  return LanguageModel::inspect(files, options);
} catch (const Error& error) {
  throw with_remedy(error);
}

LanguageModel ModelArguments::load(const LoadOptions& options) const try {
  return LanguageModel::load(fitting_folder(options, /*embeds=*/false), options);
} catch (const Error& error) {
  throw with_remedy(error);
}

Embedder ModelArguments::load_embedder(const LoadOptions& options) const try {
  return Embedder::load(fitting_folder(options, /*embeds=*/true), options);
} catch (const Error& error) {
  throw with_remedy(error);
}

Reranker ModelArguments::load_reranker(const LoadOptions& options) const try {
  return Reranker::load(fitting_folder(options, /*embeds=*/true), options);
} catch (const Error& error) {
  throw with_remedy(error);
}

bool ModelArguments::lacks_weights() const {
  const fs::path files = folder(/*needs_weights=*/false);
  return hub_name() && is_directory(files) && !is_present(files / "model.safetensors") &&
         !is_present(files / "model.safetensors.index.json");
}

ModelArguments ModelArguments::for_model(std::string model) const {
  ModelArguments other;
  other.model_ = std::move(model);
  other.device_ = device_;
  return other;
}

fs::path ModelArguments::fitting_folder(const LoadOptions& options, bool embeds) const {
  if (!options.random_weights && lacks_weights()) {
    LoadOptions of_base = options;
    of_base.adapter.reset();  // Its tensors are checked against the names in the weights.
    of_base.adapters.clear();
    LanguageModel::require_memory(folder(/*needs_weights=*/false), of_base);
  }
  return folder(!options.random_weights, embeds);
}

Error ModelArguments::with_remedy(const Error& error) const {
  std::string message = error.what();
  const std::optional<std::string> name = hub_name();
  if (name && error.code() == ErrorCode::bad_file && message.find("cut off") != std::string::npos) {
    message += fmt::format("; `ingot pull {} --update` downloads it again", *name);
  }
  if (error.code() == ErrorCode::out_of_memory && message.ends_with("would fit"))
    message += " (--weights chooses that)";
  const bool is_about_the_base =
      message.find("adapter_") == std::string::npos && message.find("--base") == std::string::npos;
  if (source().adapter && !base_ && error.code() != ErrorCode::out_of_memory && is_about_the_base) {
    message += " (--base MODEL applies the adapter to a model of your choice)";
  }
  return {error.code(), message};
}

}  // namespace ingot::cli
