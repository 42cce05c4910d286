#include "models/generation_config.hpp"

#include <algorithm>
#include <initializer_list>
#include <random>
#include <utility>

#include "io/file.hpp"
#include "runtime/fail.hpp"

namespace ingot::models {
namespace {

std::vector<std::string> ignored_settings(const Config& settings) {
  const std::initializer_list<std::pair<const char*, double>> neutral_values{{"num_beams", 1},
                                                                             {"no_repeat_ngram_size", 0},
                                                                             {"min_length", 0},
                                                                             {"min_new_tokens", 0},
                                                                             {"typical_p", 1},
                                                                             {"epsilon_cutoff", 0},
                                                                             {"eta_cutoff", 0},
                                                                             {"penalty_alpha", 0},
                                                                             {"guidance_scale", 1},
                                                                             {"encoder_repetition_penalty", 1},
                                                                             {"encoder_no_repeat_ngram_size", 0}};
  std::vector<std::string> keys;
  for (const auto& [key, neutral] : neutral_values) {
    if (settings.number(key, neutral) != neutral) keys.emplace_back(key);
  }
  for (const char* key :
       {"bad_words_ids", "force_words_ids", "watermarking_config", "max_time", "dola_layers", "sequence_bias",
        "stop_strings", "forced_bos_token_id", "forced_eos_token_id", "exponential_decay_length_penalty", "top_h"}) {
    if (settings.contains(key)) keys.emplace_back(key);
  }
  for (const char* key : {"suppress_tokens", "begin_suppress_tokens"}) {
    if (!settings.integers(key).empty()) keys.emplace_back(key);
  }
  if (settings.flag("token_healing", false)) keys.emplace_back("token_healing");
  return keys;
}

/// Those of both files, and of the text part of a model that also reads images. Some models write -1 for none.
std::vector<TokenId> token_ids(const Config& settings, const Config& config, std::string_view key) {
  std::vector<TokenId> tokens;
  for (const Config& file : {settings, config, config.section("text_config")}) {
    for (const std::int64_t id : file.integers(key)) {
      if (id >= 0 && id < Config::max_size) tokens.push_back(static_cast<TokenId>(id));
    }
  }
  return tokens;
}

std::uint64_t fresh_seed() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>{}(entropy);
}

}  // namespace

GenerationConfig GenerationConfig::read(const std::filesystem::path& folder, const Config& config) {
  const bool has_file = io::is_listed(folder / "generation_config.json");
  const auto file = folder / (has_file ? "generation_config.json" : "config.json");
  const Config settings = has_file ? Config::load(file) : config;
  GenerationConfig result{
      .sample = settings.flag("do_sample", false),
      .sampler = {.repetition_penalty = settings.number("repetition_penalty", 1),
                  .temperature = settings.number("temperature", 1),
                  .top_k =
                      static_cast<std::int64_t>(std::clamp<double>(settings.number("top_k", 50), 0, Config::max_size)),
                  .top_p = settings.number("top_p", 1),
                  .min_p = settings.number("min_p", 0)},
      .max_new_tokens = settings.size("max_new_tokens", 0),
      .max_length = has_file ? settings.integer("max_length", 0) : 0,  // Old config.json files all say 20.
      .start_tokens = token_ids(settings, config, "bos_token_id"),
      .end_tokens = token_ids(settings, config, "eos_token_id"),
      .ignored = ignored_settings(settings)};
  try {
    const Sampler checked{result.sampler_for({.seed = 0})};
  } catch (const Error& error) {
    fail(ErrorCode::bad_file, "{}: {}", file.string(), error.what());
  }
  return result;
}

SamplerOptions GenerationConfig::sampler_for(const GenerateOptions& options) const {
  const bool wants_sampling = sample || options.top_k || options.top_p || options.min_p;
  const double temperature = options.temperature.value_or(wants_sampling ? sampler.temperature : 0);
  const SamplerOptions cuts = temperature == 0 ? SamplerOptions{} : sampler;
  return {.repetition_penalty = options.repetition_penalty.value_or(sampler.repetition_penalty),
          .temperature = temperature,
          .top_k = options.top_k.value_or(cuts.top_k),
          .top_p = options.top_p.value_or(cuts.top_p),
          .min_p = options.min_p.value_or(cuts.min_p),
          .seed = options.seed ? *options.seed : fresh_seed()};
}

std::optional<std::int64_t> GenerationConfig::max_tokens_after(std::int64_t prompt_tokens) const {
  if (max_new_tokens > 0) return max_new_tokens;
  return max_length > prompt_tokens ? std::optional{max_length - prompt_tokens} : std::nullopt;
}

}  // namespace ingot::models
