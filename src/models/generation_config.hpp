#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/config.hpp>
#include <ingot/error.hpp>
#include <ingot/generation.hpp>
#include <ingot/sampler.hpp>
#include <optional>
#include <string>
#include <vector>

#include "io/model_source.hpp"
#include "models/logit_rules.hpp"

namespace ingot::models {

/// How a model's authors ask for it to be sampled. By default, as transformers does when they do not say.
struct GenerationSettings {
  static GenerationSettings read(const Config& settings);

  /// Throws Error: bad_file for a malformed setting, or unsupported for one that Ingot lacks and that the options do
  /// not replace.
  void require_supported(const GenerateOptions& options) const;

  /// With the caller's choices in place of the model's.
  SamplerOptions sampler_for(const GenerateOptions& options) const;

  /// Throws Error (invalid_argument) if the prompt fills `max_length`.
  std::optional<std::int64_t> max_tokens_after(std::int64_t prompt_tokens) const;

  bool sample = false;
  SamplerOptions sampler{.top_k = 50};
  LogitRules rules;
  std::int64_t max_new_tokens = 0;  ///< This and the next are 0 if not given.
  std::int64_t max_length = 0;      ///< With the prompt.
  std::optional<double> max_time;   ///< In seconds.
  std::vector<std::string> stop_strings;
  std::optional<std::string> search;  ///< This and the next describe a setting that Ingot lacks.
  std::optional<std::string> other_unsupported;
  std::optional<Error> fault;  ///< Of a malformed setting, which keeps a model from generating but not from loading.
};

/// What all of a model's files say about generating.
struct GenerationConfig {
  /// The settings are those of the adapter's generation_config.json, or else the folder's, or else `config`.
  static GenerationConfig read(const io::ModelSource& source, const Config& config,
                               const std::optional<std::filesystem::path>& adapter = {});

  /// Adds the start and end tokens that the tokenizer's files name, after the others.
  void add_tokens_of(const Tokenizer& tokenizer);

  GenerationSettings settings;
  std::vector<TokenId> start_tokens;
  std::vector<TokenId> end_tokens;
};

}  // namespace ingot::models
