// Gemma 3: norms on both sides of attention and of the MLP, and five layers with a window to one without, each kind
// with its own RoPE.
#include <cmath>

#include "models/families/decoder.hpp"
#include "models/families/families.hpp"
#include "models/families/gemma.hpp"

namespace ingot::models {
namespace {

constexpr DecoderDefaults gemma_defaults = gemma_defaults_with(/*vocabulary=*/262208, /*layers=*/26);

/// The older `rope_theta` and `rope_scaling` concern only the layers without a window.
void read_both_ropes(const Config& config, DecoderSettings& settings) {
  const std::int64_t head_size = settings.attention.head_size;
  const Config by_type = config.section("rope_parameters");
  if (by_type.contains("rope_type")) by_type.refuse("rope_type", "an object for each type of layer here");
  const Config scaling = config.section("rope_scaling");
  if (!scaling.empty() && !scaling.contains("rope_type")) config.refuse("rope_scaling", "one with a rope_type");

  const Config full = by_type.section("full_attention");
  const double theta = full.number("rope_theta", config.number("rope_theta", 1e6));
  settings.rope = read_rope(config, scaling.empty() ? full : scaling, head_size, theta);
  settings.window_rope =
      read_rope(config, by_type.section("sliding_attention"), head_size, config.number("rope_local_base_freq", 1e4));
}

DecoderSettings gemma_settings(const Config& config) {
  for (const char* key : {"attn_logit_softcapping", "final_logit_softcapping"}) {
    if (config.contains(key)) config.refuse(key);
  }
  if (config.flag("use_bidirectional_attention", false)) config.refuse("use_bidirectional_attention");

  DecoderSettings settings{config, gemma_defaults};
  settings.embedding_scale = static_cast<float>(std::sqrt(settings.embedding.width));
  settings.norm.adds_one = true;
  settings.norms_results = true;
  settings.names.mlp_norm = "pre_feedforward_layernorm";
  SelfAttentionOptions& attention = settings.attention;
  attention.bias = config.flag("attention_bias", false);
  attention.head_norm = NormOptions{attention.head_size, settings.norm.epsilon, /*adds_one=*/true};
  attention.attention.scale = static_cast<float>(1 / std::sqrt(config.size("query_pre_attn_scalar", 256)));
  const std::int64_t period = config.size("sliding_window_pattern", 6);
  settings.read_windows(config, read_window(config), [=](std::int64_t layer) { return (layer + 1) % period != 0; });
  read_both_ropes(config, settings);
  return settings;
}

}  // namespace

std::unique_ptr<Model> make_gemma3_text(const Config& config, const Parameters& parameters) {
  return make_decoder(parameters, gemma_settings(config));
}

std::unique_ptr<Model> make_gemma3(const Config& config, const Parameters& parameters) {
  DecoderSettings settings = gemma_settings(config.section("text_config"));
  settings.embedding.tied = config.flag("tie_word_embeddings", true);
  return make_decoder(text_part_of(parameters), settings);
}

}  // namespace ingot::models
