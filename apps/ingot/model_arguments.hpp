#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/embedding.hpp>
#include <ingot/error.hpp>
#include <ingot/language_model.hpp>
#include <ingot/model_location.hpp>
#include <optional>
#include <string>

#include "arguments.hpp"

namespace ingot::cli {

/// A folder that exists, or else the Hugging Face adapter of that name. Throws if it is no adapter.
std::filesystem::path adapter_folder(const std::string& name);

/// MODEL and the options that mean the same in every command.
class ModelArguments {
 public:
  void declare(Arguments& arguments,
               const std::string& context_help = "The most tokens in a sequence (default: the model's limit)",
               const std::string& weights_help =
                   "f32, bf16, q8, q6, q5, q4 or stored (default: as stored, but f32 for safetensors of f16)");

  /// For a command that keeps keys and values.
  void declare_cache(Arguments& arguments);

  /// For one that generates.
  void declare_draft(Arguments& arguments, std::string_view usual = "lookup on the CPU, and off on a GPU");

  bool json() const { return json_; }

  /// Whether the next argument looks like the model, and MODEL does not, so that it should not be sent to the hub.
  bool is_swapped_with(const std::string& next) const;

  /// Also sets the number of threads. Call it first, so that a wrong device costs no download.
  LoadOptions load_options() const;

  /// That of MODEL and --base. The first call downloads all but a model's weights.
  const ModelLocation& location() const;

  /// An adapter's own if its folder has one, and else the model's. They download no weights.
  Tokenizer tokenizer() const;
  std::optional<ChatTemplate> chat_template() const;

  /// Throws, with `remedy`, if there is none.
  ChatTemplate require_chat_template(std::string_view remedy) const;

  /// Checks all that can be checked before any weight is downloaded or read.
  ModelInfo inspect(LoadOptions options) const;

  /// Each refuses a model that is too large before its weights are downloaded.
  LanguageModel load(const LoadOptions& options) const;
  Embedder load_embedder(const LoadOptions& options) const;
  Reranker load_reranker(const LoadOptions& options) const;

  /// Those for another MODEL on the same device, with its own usual format and context.
  ModelArguments for_model(std::string model) const;

 private:
  std::optional<Drafting> drafting() const;
  Error with_remedy(const Error& error) const;

  std::string model_;
  std::optional<std::string> base_;
  mutable std::optional<ModelLocation> location_;
  std::optional<std::string> device_;
  std::optional<std::int64_t> threads_;
  std::optional<std::int64_t> context_;
  std::optional<Weights> weights_;
  std::optional<Weights> cache_;
  std::optional<std::string> draft_;
  bool json_ = false;
};

}  // namespace ingot::cli
