// Qwen2 and Qwen2.5 give queries, keys and values a bias. Qwen3 norms each head of queries and keys instead.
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

}  // namespace ingot::models
