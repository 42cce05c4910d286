// Mistral: a Llama whose layers all have a window, if any has, unless it lists their types as Ministral does. Mixtral
// adds experts, and Ministral 3 has YaRN and queries that grow with their position.
#include "models/families/decoder.hpp"
#include "models/families/families.hpp"

namespace ingot::models {
namespace {

void read_one_window(const Config& config, DecoderSettings& settings) {
  for (LayerSettings& layer : settings.layers) layer.window = read_window(config, std::nullopt);
}

DecoderSettings mistral_settings(const Config& config) {
  DecoderSettings settings{config, {.context = 131072, .hidden = 14336, .kv_heads = 8}};
  settings.rope = read_rope(config, settings.attention.head_size);
  const std::optional<std::int64_t> window = read_window(config);
  settings.read_windows(config, window, [&](std::int64_t /*layer*/) { return window.has_value(); });
  return settings;
}

DecoderSettings ministral3_settings(const Config& config) {
  DecoderSettings settings{config,
                           {.vocabulary = 131072,
                            .context = 262144,
                            .layers = 34,
                            .hidden = 14336,
                            .kv_heads = 8,
                            .head_size = 128,
                            .epsilon = 1e-5,
                            .padding = 11}};
  read_one_window(config, settings);
  if (!has_rope_object(config)) {
    settings.rope = {.head_size = settings.attention.head_size,
                     .theta = 1e6,
                     .scaling = RopeScaling::yarn,
                     .factor = 16,
                     .high_frequency_factor = 32,
                     .original_context = 16384,
                     .amplitude = 1};
    settings.attention.query_growth = {0.1, 16384};
    return settings;
  }
  settings.rope = read_rope(config, settings.attention.head_size);
  const Config rope = config.section(config.section("rope_scaling").empty() ? "rope_parameters" : "rope_scaling");
  settings.attention.query_growth = {rope.number("llama_4_scaling_beta"),
                                     settings.rope.scaling == RopeScaling::yarn
                                         ? settings.rope.original_context
                                         : rope.size("original_max_position_embeddings")};
  return settings;
}

}  // namespace

std::unique_ptr<Model> make_mistral(const Config& config, const Parameters& parameters) {
  return make_decoder(parameters, mistral_settings(config));
}

std::unique_ptr<Model> make_ministral3(const Config& config, const Parameters& parameters) {
  return make_decoder(parameters, ministral3_settings(config));
}

std::unique_ptr<Model> make_mistral3(const Config& config, const Parameters& parameters) {
  const Config text = config.section("text_config");
  const std::string type = text.text("model_type", "mistral");
  if (type != "mistral" && type != "ministral3") text.refuse("model_type", "mistral and ministral3 here");
  DecoderSettings settings = type == "mistral" ? mistral_settings(text) : ministral3_settings(text);
  settings.embedding.tied = config.flag("tie_word_embeddings", true);
  return make_decoder(text_part_of(parameters), settings);
}

std::unique_ptr<Model> make_mixtral(const Config& config, const Parameters& parameters) {
  DecoderSettings settings{config, {.context = 131072, .hidden = 14336, .kv_heads = 8, .epsilon = 1e-5}};
  settings.rope = read_rope(config, settings.attention.head_size, {.theta = 1e6});
  read_one_window(config, settings);
  MixtureSettings mixture{config, settings, 8, 2};
  mixture.experts.names = {.up = "w3", .down = "w2", .gate = "w1"};
  settings.make_feed_forward = [&](const Parameters& layer, std::int64_t /*index*/) {
    const Parameters scope = layer.scope(layer.contains("block_sparse_moe.gate.weight") ? "block_sparse_moe" : "mlp");
    return mixture.make(scope.scope("gate"), scope.scope("experts"));
  };
  settings.check_training = [config] {
    require_plain_routing(config);
    if (config.number("router_jitter_noise", 0) > 0) config.refuse("router_jitter_noise", "training only without it");
  };
  return make_decoder(parameters, settings);
}

}  // namespace ingot::models
