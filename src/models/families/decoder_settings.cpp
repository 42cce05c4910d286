#include <string>

#include "models/families/decoder.hpp"

namespace ingot::models {

DecoderSettings::DecoderSettings(const Config& config, const DecoderDefaults& defaults) {
  constexpr std::int64_t max_layers = 10'000;
  const std::int64_t layers = config.size("num_hidden_layers", defaults.layers);
  if (layers > max_layers) config.refuse("num_hidden_layers", "up to " + std::to_string(max_layers));
  const std::int64_t width = config.size("hidden_size", defaults.width);
  const std::int64_t heads = config.size("num_attention_heads", defaults.heads);
  const std::int64_t kv_heads = config.is_null("num_key_value_heads") ? heads : defaults.kv_heads.value_or(heads);

  sizes = {.vocabulary = config.size("vocab_size", defaults.vocabulary),
           .context = config.size("max_position_embeddings", defaults.context)};
  embedding = {
      .vocabulary = sizes.vocabulary, .width = width, .tied = config.flag("tie_word_embeddings", defaults.tied)};
  norm = {.width = width, .epsilon = config.number("rms_norm_eps", 1e-6)};
  attention = {.width = width,
               .heads = heads,
               .kv_heads = config.size("num_key_value_heads", kv_heads),
               .head_size = config.size("head_dim", defaults.head_size.value_or(width / heads)),
               .attention = {.dropout = static_cast<float>(config.number("attention_dropout", 0))}};
  mlp = {.in = width,
         .hidden = config.size("intermediate_size", defaults.hidden),
         .activation = read_activation(config, defaults.activation_key, defaults.activation, /*gated=*/true),
         .bias = false};
  windows.resize(layers);
}

void DecoderSettings::read_windows(const Config& config, std::optional<std::int64_t> window,
                                   const std::function<bool(std::int64_t)>& slides) {
  const std::vector<std::string> types = config.texts("layer_types");
  const bool is_listed = config.contains("layer_types");
  if (is_listed && types.size() != windows.size()) config.refuse("layer_types", "one type for each layer");
  for (std::int64_t layer = 0; layer < std::ssize(windows); ++layer) {
    if (is_listed ? types[layer] == "full_attention" : !slides(layer)) continue;
    if (is_listed && types[layer] != "sliding_attention") {
      config.refuse("layer_types", "full_attention and sliding_attention");
    }
    if (!window) config.refuse("layer_types", "sliding layers only with a sliding_window that is in use");
    windows[layer] = window;
  }
}

std::optional<std::int64_t> read_window(const Config& config) {
  return config.is_null("sliding_window") ? std::nullopt : std::optional{config.size("sliding_window", 4096)};
}

}  // namespace ingot::models
