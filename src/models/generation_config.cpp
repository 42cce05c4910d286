#include "models/generation_config.hpp"

#include <algorithm>
#include <random>

#include "base/access.hpp"
#include "io/file.hpp"
#include "models/config_state.hpp"
#include "ops/sampling.hpp"
#include "text/tokenizer_state.hpp"

namespace ingot::models {
namespace {

/// A way to choose tokens that is neither greedy nor sampling.
std::optional<std::string_view> search_in(const Config& settings) {
  if (settings.number("num_beams", 1) > 1) return "num_beams";
  if (settings.contains("dola_layers")) return "dola_layers";
  const bool is_contrastive =
      settings.number("penalty_alpha", 0) > 0 && settings.number("top_k", 50) > 1 && !settings.flag("do_sample", false);
  return is_contrastive ? std::optional{"penalty_alpha"} : std::nullopt;
}

// The remaining settings of transformers change no token: they concern beams, drafts, caches or what is returned.
std::optional<std::string_view> other_unsupported_in(const Config& settings) {
  for (const std::string_view key : {"guidance_scale", "num_return_sequences"}) {
    if (settings.number(key, 1) != 1) return key;
  }
  for (const std::string_view key : {"constraints", "force_words_ids", "watermarking_config"}) {
    if (!detail::Access::state(settings)->at(key).empty()) return key;
  }
  return settings.flag("token_healing", false) ? std::optional{"token_healing"} : std::nullopt;
}

SamplerOptions read_sampler(const Config& settings) {
  const auto cutoff = [&](std::string_view key) {  // transformers takes one outside its range for none.
    const double value = settings.number(key, 0);
    return value > 0 && value < 1 ? value : 0;
  };
  return {.repetition_penalty = settings.number("repetition_penalty", 1),
          .temperature = settings.number("temperature", 1),
          .top_k = read_count(settings, "top_k", 50),
          .top_p = settings.number("top_p", 1),
          .min_p = settings.number("min_p", 0),
          .top_h = settings.contains("top_h") ? std::optional{settings.number("top_h")} : std::nullopt,
          .typical_p = std::min(settings.number("typical_p", 1), 1.0),
          .epsilon_cutoff = cutoff("epsilon_cutoff"),
          .eta_cutoff = cutoff("eta_cutoff")};
}

std::vector<std::string> read_stop_strings(const Config& settings) {
  constexpr std::string_view key = "stop_strings";
  const auto& file = *detail::Access::state(settings);
  std::vector<std::string> strings = file.at(key).is_string() ? std::vector{settings.text(key)} : settings.texts(key);
  if (std::ranges::count(strings, "") > 0) file.reject(key, "strings that are not empty");
  return strings;
}

std::optional<double> read_time_limit(const Config& settings) {
  const auto& file = *detail::Access::state(settings);
  const std::optional<double> seconds = io::number_in(file.at("max_time"));  // It may be infinite.
  if (settings.contains("max_time") && !seconds) file.reject("max_time", "a number");
  return seconds;
}

void add_new(std::vector<TokenId>& tokens, TokenId token) {
  if (std::ranges::count(tokens, token) == 0) tokens.push_back(token);
}

/// Some models write -1 for none.
std::vector<TokenId> token_ids(std::span<const Config> files, std::string_view key) {
  std::vector<TokenId> tokens;
  for (const Config& file : files) {
    for (const std::int64_t id : file.integers(key)) {
      if (id >= 0 && id < Config::max_size) add_new(tokens, static_cast<TokenId>(id));
    }
  }
  return tokens;
}

std::uint64_t fresh_seed() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>{}(entropy);
}

}  // namespace

GenerationSettings GenerationSettings::read(const Config& settings) try {
  const auto& file = *detail::Access::state(settings);
  const auto describe = [&](std::optional<std::string_view> key) {
    return key ? std::optional{file.describe(*key)} : std::nullopt;
  };
  GenerationSettings result{.sample = settings.flag("do_sample", false),
                            .sampler = read_sampler(settings),
                            .rules = LogitRules::read(settings),
                            .max_new_tokens = read_count(settings, "max_new_tokens"),
                            .max_length = read_count(settings, "max_length"),
                            .max_time = read_time_limit(settings),
                            .stop_strings = read_stop_strings(settings),
                            .search = describe(search_in(settings)),
                            .other_unsupported = describe(other_unsupported_in(settings))};
  if (settings.contains("max_new_tokens") && result.max_new_tokens == 0) file.reject("max_new_tokens", "1 or more");
  try {
    ops::check_options(result.sampler_for({.seed = 0}));
  } catch (const Error& error) {
    fail(ErrorCode::bad_file, "{}: {}", file.file, error.what());
  }
  return result;
} catch (const Error& error) {
  return {.fault = error};
}

void GenerationSettings::require_supported(const GenerateOptions& options) const {
  if (fault) throw Error{*fault};
  constexpr auto remedy = "turn the model's settings off, by `model_settings` or --no-model-settings";
  if (other_unsupported) fail(ErrorCode::unsupported, "{}, which is not supported; {}", *other_unsupported, remedy);
  if (search && !options.temperature) {
    fail(ErrorCode::unsupported, "{}, which is not supported; set a temperature, or {}", *search, remedy);
  }
}

SamplerOptions GenerationSettings::sampler_for(const GenerateOptions& options) const {
  const bool wants_sampling = sample || options.top_k || options.top_p || options.min_p;
  const double temperature = options.temperature.value_or(wants_sampling ? sampler.temperature : 0);
  SamplerOptions result = temperature == 0 ? SamplerOptions{} : sampler;
  result.repetition_penalty = options.repetition_penalty.value_or(sampler.repetition_penalty);
  result.temperature = temperature;
  result.top_k = options.top_k.value_or(result.top_k);
  result.top_p = options.top_p.value_or(result.top_p);
  result.min_p = options.min_p.value_or(result.min_p);
  result.seed = options.seed ? *options.seed : fresh_seed();
  return result;
}

std::optional<std::int64_t> GenerationSettings::max_tokens_after(std::int64_t prompt_tokens) const {
  if (max_new_tokens > 0) return max_new_tokens;
  if (max_length == 0) return std::nullopt;
  require(max_length > prompt_tokens,
          "the prompt has {} tokens, but the model's max_length is {}; set max_tokens to go past that", prompt_tokens,
          max_length);
  return max_length - prompt_tokens;
}

GenerationConfig GenerationConfig::read(const io::ModelSource& source, const Config& config,
                                        const std::optional<std::filesystem::path>& adapter) {
  std::vector<Config> files;
  for (const io::ModelSource& place : {adapter ? io::ModelSource{*adapter} : source, source}) {
    if (place.has("generation_config.json")) files.push_back(config_in(place, "generation_config.json"));
  }
  const bool has_file = !files.empty();
  files.insert(files.end(), {config, config.section("text_config")});  // That of a model that also reads images.
  GenerationConfig result{GenerationSettings::read(files.front()), token_ids(files, "bos_token_id"),
                          token_ids(files, "eos_token_id")};
  constexpr std::int64_t length_in_old_configs = 20;  // transformers used to write its own default into each.
  if (!has_file && result.settings.max_length == length_in_old_configs) result.settings.max_length = 0;
  return result;
}

void GenerationConfig::add_tokens_of(const Tokenizer& tokenizer) {
  const auto& named = detail::Access::state(tokenizer)->named_tokens;
  for (const char* role : {"bos_token", "eos_token", "eot_token", "eom_token"}) {
    const auto entry = named.find(role);
    const std::optional<TokenId> token = entry == named.end() ? std::nullopt : tokenizer.find(entry->second);
    if (token) add_new(entry->first == "bos_token" ? start_tokens : end_tokens, *token);
  }
}

}  // namespace ingot::models
