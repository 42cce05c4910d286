#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/config.hpp>
#include <ingot/generation.hpp>
#include <ingot/sampler.hpp>
#include <optional>
#include <string>
#include <vector>

namespace ingot::models {

/// How a model's authors ask for it to be sampled.
struct GenerationConfig {
  bool sample = false;
  SamplerOptions sampler;
  std::int64_t max_new_tokens = 0;  ///< This and the next are 0 if not given.
  std::int64_t max_length = 0;      ///< With the prompt.
  std::vector<TokenId> start_tokens;
  std::vector<TokenId> end_tokens;
  std::vector<std::string> ignored;  ///< Settings that would change the text in transformers, and that Ingot lacks.

  /// From the folder's generation_config.json, or from `config` if there is none.
  static GenerationConfig read(const std::filesystem::path& folder, const Config& config);

  /// With the caller's choices in place of the model's.
  SamplerOptions sampler_for(const GenerateOptions& options) const;

  std::optional<std::int64_t> max_tokens_after(std::int64_t prompt_tokens) const;
};

}  // namespace ingot::models
