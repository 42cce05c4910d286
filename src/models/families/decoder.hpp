#pragma once

#include <cstdint>
#include <functional>
#include <ingot/model.hpp>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

// The decoder of Llama and its descendants: RMSNorm, RoPE, grouped-query attention and a gated MLP.
namespace ingot::models {

/// What a family's class in transformers assumes where config.json is silent.
struct DecoderDefaults {
  std::int64_t vocabulary = 32000;
  std::int64_t context = 2048;
  std::int64_t layers = 32;
  std::int64_t width = 4096;
  std::int64_t hidden = 11008;
  std::int64_t heads = 32;
  std::optional<std::int64_t> kv_heads;   ///< As many as `heads` if unset.
  std::optional<std::int64_t> head_size;  ///< width / heads if unset.
  bool tied = false;
  std::string_view activation_key = "hidden_act";
  std::string_view activation = "silu";
};

struct DecoderSettings {
  /// Reads what all families spell alike. That leaves no bias, no window, and `rope` to be set.
  DecoderSettings(const Config& config, const DecoderDefaults& defaults);

  /// Gives `window` to the layers that `layer_types` calls sliding, or without that list to those that `slides` names.
  void read_windows(const Config& config, std::optional<std::int64_t> window,
                    const std::function<bool(std::int64_t layer)>& slides);

  ModelSizes sizes;
  TokenEmbeddingOptions embedding;
  NormOptions norm;
  SelfAttentionOptions attention;
  MlpOptions mlp;
  RopeOptions rope;
  std::vector<std::optional<std::int64_t>> windows;  ///< An entry for each layer.
  std::optional<RopeOptions> window_rope;            ///< For the layers with a window, if theirs differs.
  std::optional<float> embedding_scale;
  bool norms_results = false;  ///< Those of attention and of the MLP, before they are added.
};

/// `sliding_window`, which is 4096 if it is missing and none if it is null.
std::optional<std::int64_t> read_window(const Config& config);

/// From the scopes "model" and "lm_head".
std::unique_ptr<Model> make_decoder(const Parameters& parameters, const DecoderSettings& settings);
std::unique_ptr<Model> make_decoder(const Parameters& body, const Parameters& head, const DecoderSettings& settings);

}  // namespace ingot::models
