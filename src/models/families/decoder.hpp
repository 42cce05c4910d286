#pragma once

#include <cstdint>
#include <functional>
#include <ingot/experts.hpp>
#include <ingot/model.hpp>
#include <memory>
#include <optional>
#include <string>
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
  double epsilon = 1e-6;
  std::optional<std::int32_t> padding;
};

/// What stands in place of a layer's attention, and of its MLP.
using Mixer = std::function<Tensor(const Tensor& x, Context& context)>;
using FeedForward = std::function<Tensor(const Tensor& x)>;

struct LayerSettings {
  std::optional<std::int64_t> window;
  bool rotates = true;
  bool attends = true;  ///< If not, it has a Mixer.
};

struct DecoderNames {
  std::string attention_norm = "input_layernorm";
  std::string mlp_norm = "post_attention_layernorm";
  std::string mlp = "mlp";
  std::string last_norm = "norm";
};

struct DecoderSettings {
  /// Reads what all families spell alike. That leaves no bias, no window, and `rope` to be set.
  DecoderSettings(const Config& config, const DecoderDefaults& defaults);

  /// Gives `window` to the layers that `layer_types` calls sliding, or without that list to those that `slides` names.
  void read_windows(const Config& config, std::optional<std::int64_t> window,
                    const std::function<bool(std::int64_t layer)>& slides);

  /// The same for the layers that have a Mixer, whose `type` the list names.
  void read_mixers(const Config& config, std::string_view type, const std::function<bool(std::int64_t layer)>& mixes);

  ModelSizes sizes;
  TokenEmbeddingOptions embedding;
  NormOptions norm;
  SelfAttentionOptions attention;
  MlpOptions mlp;
  RopeOptions rope;
  std::optional<RopeOptions> window_rope;  ///< For the layers with a window, if theirs differs.
  std::vector<LayerSettings> layers;
  DecoderNames names;
  float embedding_scale = 1;
  float logit_divisor = 1;

  // These concern the results of attention and the MLP, before they are added.
  float residual_scale = 1;
  float residual_dropout = 0;
  bool norms_results = false;

  // These take the scope of a layer.
  std::function<Mixer(const Parameters&)> make_mixer;
  std::function<FeedForward(const Parameters&, std::int64_t layer)> make_feed_forward;  ///< By default an Mlp.

  std::function<void()> check_training = [] {};  ///< Refuses the settings that only training would need.
};

/// The `sliding_window`, which is none if it is null.
std::optional<std::int64_t> read_window(const Config& config, std::optional<std::int64_t> fallback = 4096);

/// Whether config.json says how its RoPE is scaled, if at all.
bool has_rope_object(const Config& config);

/// A mixture of experts in place of the MLP.
struct MixtureSettings {
  /// Reads `num_experts_per_tok`, and the number of experts under either of its names. Has `decoder` refuse to train
  /// with a loss that balances them.
  MixtureSettings(const Config& config, DecoderSettings& decoder, std::int64_t usual_experts,
                  std::int64_t usual_chosen);

  FeedForward make(const Parameters& router_scope, const Parameters& experts_scope) const;

  RouterOptions router;
  ExpertsOptions experts;
};

/// Refuses a setting that has transformers train a router otherwise than by the model's loss.
void require_plain_routing(const Config& config);

struct DecoderScopes {
  Parameters body;
  Parameters head;
};

/// Those of the text part of a checkpoint that may also read images or sound, whose other parts it sets aside.
DecoderScopes text_part_of(const Parameters& parameters);

/// From the scopes "model" and "lm_head".
std::unique_ptr<Model> make_decoder(const Parameters& parameters, const DecoderSettings& settings);
std::unique_ptr<Model> make_decoder(const DecoderScopes& scopes, const DecoderSettings& settings);

}  // namespace ingot::models
