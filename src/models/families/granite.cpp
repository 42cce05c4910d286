// Granite: a Llama with multipliers on its embeddings, scores, residuals and logits, and in one form with experts.
#include "models/families/decoder.hpp"
#include "models/families/families.hpp"

namespace ingot::models {
namespace {

DecoderSettings granite_settings(const Config& config) {
  const auto multiplier = [&config](std::string_view key) { return static_cast<float>(config.number(key, 1)); };
  DecoderSettings settings{config, {}};
  settings.attention.bias = config.flag("attention_bias", false);
  settings.attention.attention.scale = multiplier("attention_multiplier");
  settings.embedding_scale = multiplier("embedding_multiplier");
  settings.residual_scale = multiplier("residual_multiplier");
  settings.logit_divisor = multiplier("logits_scaling");
  if (settings.logit_divisor == 0) config.refuse("logits_scaling");
  settings.rope = read_rope(config, settings.attention.head_size);
  return settings;
}

}  // namespace

std::unique_ptr<Model> make_granite(const Config& config, const Parameters& parameters) {
  DecoderSettings settings = granite_settings(config);
  settings.mlp.bias = config.flag("mlp_bias", false);
  return make_decoder(parameters, settings);
}

std::unique_ptr<Model> make_granitemoe(const Config& config, const Parameters& parameters) {
  DecoderSettings settings = granite_settings(config);
  const MixtureSettings mixture{config, settings, 8, 2};
  MixtureSettings published = mixture;
  published.experts.gate_up = "input_linear.weight";
  published.experts.down = "output_linear.weight";
  settings.make_feed_forward = [&](const Parameters& layer, std::int64_t /*index*/) {
    const Parameters scope = layer.scope("block_sparse_moe");
    return scope.contains("router.weight") ? mixture.make(scope.scope("router"), scope.scope("experts"))
                                           : published.make(scope.scope("router.layer"), scope);
  };
  return make_decoder(parameters, settings);
}

}  // namespace ingot::models
