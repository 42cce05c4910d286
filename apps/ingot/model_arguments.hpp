#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/language_model.hpp>
#include <optional>
#include <string>

#include "arguments.hpp"

namespace ingot::cli {

/// MODEL and the options that mean the same in every command.
class ModelArguments {
 public:
  void declare(Arguments& arguments,
               const std::string& context_help = "The most tokens in a sequence (default: the model's limit)",
               const std::string& weights_help = "f32, bf16, q8 or q4 (default: bf16 for bf16 files, else f32)");

  bool json() const { return json_; }

  /// Also sets the number of threads. Call it before `folder`, so that a wrong device costs no download.
  LoadOptions load_options() const;

  /// MODEL if it is a path that exists, and else the Hugging Face model of that name. The folder of an adapter stands
  /// for the model that it names.
  std::filesystem::path folder(bool needs_weights) const;

  /// An adapter's own if its folder has one, and else the model's. They download no weights.
  Tokenizer tokenizer() const;
  std::optional<ChatTemplate> chat_template() const;

  /// Throws, with `remedy`, if there is none.
  ChatTemplate require_chat_template(std::string_view remedy) const;

  /// The name that `folder` downloads, if it does.
  std::optional<std::string> hub_name() const;

  /// Checks all that can be checked before any weight is downloaded or read.
  ModelInfo inspect(LoadOptions options) const;

  LanguageModel load(const LoadOptions& options) const;

 private:
  bool is_adapter() const;
  std::string base_model() const;

  std::string model_;
  std::optional<std::string> device_;
  std::optional<std::int64_t> threads_;
  std::optional<std::int64_t> context_;
  std::optional<Weights> weights_;
  bool json_ = false;
};

}  // namespace ingot::cli
