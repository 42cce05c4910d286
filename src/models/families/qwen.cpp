// Qwen2 and Qwen2.5 give queries, keys and values a bias. Qwen3 norms each head of queries and keys instead, and in one
// form has experts.
#include <algorithm>

#include "models/families/decoder.hpp"
#include "models/families/families.hpp"

namespace ingot::models {
namespace {

DecoderSettings qwen_settings(const Config& config, std::optional<std::int64_t> head_size) {
  DecoderSettings settings{
      config, {.vocabulary = 151936, .context = 32768, .hidden = 22016, .kv_heads = 32, .head_size = head_size}};
  settings.rope = read_rope(config, settings.attention.head_size);
  const auto window = config.flag("use_sliding_window", false) ? read_window(config) : std::nullopt;
  const std::int64_t first_sliding = config.integer("max_window_layers", 28);
  settings.read_windows(config, window, [&](std::int64_t layer) { return window && layer >= first_sliding; });
  return settings;
}

}  // namespace

std::unique_ptr<Model> make_qwen2(const Config& config, const Parameters& parameters) {
  DecoderSettings settings = qwen_settings(config, std::nullopt);
  settings.attention.bias = true;
  settings.attention.output_bias = false;
  return make_decoder(parameters, settings);
}

std::unique_ptr<Model> make_qwen3(const Config& config, const Parameters& parameters) {
  DecoderSettings settings = qwen_settings(config, 128);
  settings.attention.bias = config.flag("attention_bias", false);
  settings.attention.head_norm = NormOptions{settings.attention.head_size, settings.norm.epsilon};
  return make_decoder(parameters, settings);
}

std::unique_ptr<Model> make_qwen3_moe(const Config& config, const Parameters& parameters) {
  DecoderSettings settings{
      config, {.vocabulary = 151936, .context = 32768, .layers = 24, .width = 2048, .hidden = 6144, .kv_heads = 4}};
  settings.attention.bias = config.flag("attention_bias", false);
  settings.attention.head_norm = NormOptions{settings.attention.head_size, settings.norm.epsilon};
  settings.rope = read_rope(config, settings.attention.head_size);
  const auto window = config.flag("use_sliding_window", false) ? read_window(config) : std::nullopt;
  for (LayerSettings& layer : settings.layers) layer.window = window;
  if (config.integer("num_local_experts", config.integer("num_experts", 1)) == 0)
    return make_decoder(parameters, settings);

  MixtureSettings mixture{config, settings, 128, 8};
  mixture.router.normalized = config.flag("norm_topk_prob", false);
  mixture.experts.hidden = config.size("moe_intermediate_size", 768);
  const std::int64_t period = config.size("decoder_sparse_step", 1);
  const std::vector<std::int64_t> dense = config.integers("mlp_only_layers");
  settings.make_feed_forward = [&](const Parameters& layer, std::int64_t index) -> FeedForward {
    const Parameters scope = layer.scope("mlp");
    if ((index + 1) % period != 0 || std::ranges::count(dense, index) > 0) return Mlp{scope, settings.mlp};
    return mixture.make(scope.scope("gate"), scope.scope("experts"));
  };
  return make_decoder(parameters, settings);
}

}  // namespace ingot::models
