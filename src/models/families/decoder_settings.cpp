#include <string>

#include "models/families/decoder.hpp"

namespace ingot::models {
namespace {

/// Empty if there is no such list.
std::vector<std::string> read_layer_types(const Config& config, std::size_t layers) {
  std::vector<std::string> types = config.texts("layer_types");
  if (config.contains("layer_types") && types.size() != layers) config.refuse("layer_types", "one type for each layer");
  return types;
}

}  // namespace

DecoderSettings::DecoderSettings(const Config& config, const DecoderDefaults& defaults) {
  constexpr std::int64_t max_layers = 10'000;
  const std::int64_t count = config.size("num_hidden_layers", defaults.layers);
  if (count > max_layers) config.refuse("num_hidden_layers", "up to " + std::to_string(max_layers));
  const std::int64_t width = config.size("hidden_size", defaults.width);
  const std::int64_t heads = config.size("num_attention_heads", defaults.heads);
  const std::int64_t kv_heads = config.is_null("num_key_value_heads") ? heads : defaults.kv_heads.value_or(heads);

  sizes = {.vocabulary = config.size("vocab_size", defaults.vocabulary),
           .context = config.size("max_position_embeddings", defaults.context)};
  embedding = {.vocabulary = sizes.vocabulary,
               .width = width,
               .tied = config.flag("tie_word_embeddings", defaults.tied),
               .padding = read_padding(config, defaults.padding)};
  norm = {.width = width, .epsilon = config.number("rms_norm_eps", defaults.epsilon)};
  attention.width = width;
  attention.heads = heads;
  attention.kv_heads = config.size("num_key_value_heads", kv_heads);
  attention.head_size = config.size("head_dim", defaults.head_size.value_or(width / heads));
  attention.attention.dropout = static_cast<float>(config.number("attention_dropout", 0));
  mlp = {.in = width,
         .hidden = config.size("intermediate_size", defaults.hidden),
         .activation = read_activation(config, defaults.activation_key, defaults.activation, /*gated=*/true),
         .bias = false};
  layers.resize(count);
}

void DecoderSettings::read_windows(const Config& config, std::optional<std::int64_t> window,
                                   const std::function<bool(std::int64_t)>& slides) {
  const std::vector<std::string> types = read_layer_types(config, layers.size());
  const bool is_listed = !types.empty();
  for (std::int64_t layer = 0; layer < std::ssize(layers); ++layer) {
    if (is_listed ? types[layer] == "full_attention" : !slides(layer)) continue;
    if (is_listed && types[layer] != "sliding_attention") {
      config.refuse("layer_types", "full_attention and sliding_attention");
    }
    if (!window) config.refuse("layer_types", "sliding layers only with a sliding_window that is in use");
    layers[layer].window = window;
  }
}

void DecoderSettings::read_mixers(const Config& config, std::string_view type,
                                  const std::function<bool(std::int64_t)>& mixes) {
  const std::vector<std::string> types = read_layer_types(config, layers.size());
  for (std::int64_t layer = 0; layer < std::ssize(layers); ++layer) {
    layers[layer].attends = types.empty() ? !mixes(layer) : types[layer] == "full_attention";
    if (!types.empty() && !layers[layer].attends && types[layer] != type) {
      config.refuse("layer_types", "full_attention and " + std::string{type});
    }
  }
}

std::optional<std::int64_t> read_window(const Config& config, std::optional<std::int64_t> fallback) {
  if (config.contains("sliding_window")) return config.size("sliding_window");
  return config.is_null("sliding_window") ? std::nullopt : fallback;
}

bool has_rope_object(const Config& config) {
  return config.contains("rope_parameters") || !config.section("rope_scaling").empty();
}

MixtureSettings::MixtureSettings(const Config& config, DecoderSettings& decoder, std::int64_t usual_experts,
                                 std::int64_t usual_chosen)
    : router{.width = decoder.mlp.in,
             .experts = config.size("num_local_experts", config.size("num_experts", usual_experts)),
             .chosen = config.size("num_experts_per_tok", usual_chosen)},
      experts{router.experts, router.width, decoder.mlp.hidden, decoder.mlp.activation} {
  decoder.check_training = [config] { require_plain_routing(config); };
}

FeedForward MixtureSettings::make(const Parameters& router_scope, const Parameters& experts_scope) const {
  return [choose = Router{router_scope, router}, mix = Experts{experts_scope, experts}](const Tensor& x) {
    return mix(x, choose(x));
  };
}

void require_plain_routing(const Config& config) {
  if (config.flag("output_router_logits", false) && config.number("router_aux_loss_coef", 0.001) != 0) {
    config.refuse("output_router_logits", "training only without a loss that balances the experts");
  }
}

}  // namespace ingot::models
