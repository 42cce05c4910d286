// SmolLM3: a Llama in which every fourth layer has no RoPE.
#include "models/families/decoder.hpp"
#include "models/families/families.hpp"

namespace ingot::models {

std::unique_ptr<Model> make_smollm3(const Config& config, const Parameters& parameters) {
  DecoderSettings settings{config,
                           {.vocabulary = 128256,
                            .context = 32768,
                            .layers = 36,
                            .width = 2048,
                            .heads = 16,
                            .kv_heads = 4,
                            .tied = true,
                            .padding = 128004}};
  settings.attention.bias = config.flag("attention_bias", false);
  settings.mlp.bias = config.flag("mlp_bias", false);
  settings.rope = read_rope(config, settings.attention.head_size, {.theta = 2e6});

  const std::vector<std::int64_t> rotates = config.integers("no_rope_layers");  // Its name says the opposite.
  if (config.contains("no_rope_layers") && rotates.size() < settings.layers.size()) {
    config.refuse("no_rope_layers", "a number for each layer");
  }
  const std::int64_t period = config.size("no_rope_layer_interval", 4);
  for (std::int64_t i = 0; i < std::ssize(settings.layers); ++i) {
    settings.layers[i].rotates = rotates.empty() ? (i + 1) % period != 0 : rotates[i] != 0;
  }
  const auto window = config.flag("use_sliding_window", false) ? read_window(config, std::nullopt) : std::nullopt;
  settings.read_windows(config, window, [&](std::int64_t layer) { return window && !settings.layers[layer].rotates; });
  return make_decoder(parameters, settings);
}

}  // namespace ingot::models
