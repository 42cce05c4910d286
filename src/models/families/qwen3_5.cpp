// Qwen3.5: three layers of Gated DeltaNet to one of gated attention. With experts, one more serves every token.
#include <cmath>

#include "models/families/decoder.hpp"
#include "models/families/families.hpp"

namespace ingot::models {
namespace {

class GatedDeltaNet {
 public:
  GatedDeltaNet(const Parameters& parameters, const Config& config, const NormOptions& norm)
      : key_heads_{config.size("linear_num_key_heads", 16)},
        key_size_{config.size("linear_key_head_dim", 128)},
        heads_{config.size("linear_num_value_heads", 32)},
        value_size_{config.size("linear_value_head_dim", 128)},
        activation_{read_activation(config, "hidden_act", "silu", /*gated=*/false)},
        inputs_{parameters.scope("in_proj_qkv"), {norm.width, channels(), /*bias=*/false}},
        gates_{parameters.scope("in_proj_z"), {norm.width, heads_ * value_size_, /*bias=*/false}},
        rates_{parameters.scope("in_proj_b"), {.in = norm.width, .out = heads_, .bias = false, .least_bits = 16}},
        steps_{parameters.scope("in_proj_a"), {.in = norm.width, .out = heads_, .bias = false, .least_bits = 16}},
        taps_{parameters.tensor("conv1d.weight", {channels(), 1, config.size("linear_conv_kernel_dim", 4)},
                                {.deviation = 0.02})},
        step_bias_{parameters.tensor("dt_bias", {heads_}, {.mean = 1})},
        log_speeds_{parameters.tensor("A_log", {heads_})},
        query_gains_{gains(1 / static_cast<float>(key_size_))},
        key_gains_{gains(1 / std::sqrt(static_cast<float>(key_size_)))},
        norm_{parameters.scope("norm"), {value_size_, norm.epsilon}},
        output_{parameters.scope("out_proj"), {heads_ * value_size_, norm.width, /*bias=*/false}} {}

  Tensor operator()(const Tensor& x, Context& context) const {
    const std::int64_t tokens = x.shape()[0];
    const std::int64_t keys = key_heads_ * key_size_;
    const Tensor all =
        activate(context.convolve(inputs_(x), reshape(taps_, {channels(), taps_.shape()[2]})), activation_);
    const auto unit_heads = [&](std::int64_t first, const Tensor& gains) {
      const Tensor heads = reshape(slice(all, 1, first, first + keys), {tokens, key_heads_, key_size_});
      return rms_norm(heads, gains, 1e-6F / static_cast<float>(key_size_));
    };
    const Tensor mixed =
        context.recur({.queries = unit_heads(0, query_gains_),
                       .keys = unit_heads(keys, key_gains_),
                       .values = reshape(slice(all, 1, 2 * keys, channels()), {tokens, heads_, value_size_}),
                       .decays = exp(-exp(log_speeds_) * softplus(steps_(x) + step_bias_)),
                       .rates = sigmoid(rates_(x))});
    const Tensor gates = gates_(x);
    return output_(activate(gates, reshape(norm_(mixed), gates.shape()), Activation::swiglu));
  }

 private:
  std::int64_t channels() const { return 2 * key_heads_ * key_size_ + heads_ * value_size_; }

  /// With which an RMS norm gives keys of length 1, and queries that are scaled as attention's are.
  Tensor gains(float value) const { return Tensor::from(std::vector(key_size_, value), {key_size_}); }

  std::int64_t key_heads_;
  std::int64_t key_size_;
  std::int64_t heads_;
  std::int64_t value_size_;
  Activation activation_;
  Linear inputs_;
  Linear gates_;
  Linear rates_;
  Linear steps_;
  Tensor taps_;
  Tensor step_bias_;
  Tensor log_speeds_;
  Tensor query_gains_;
  Tensor key_gains_;
  RmsNorm norm_;
  Linear output_;
};

void add_experts(const Config& config, DecoderSettings& settings) {
  MixtureSettings mixture{config, settings, 256, 8};
  mixture.experts.hidden = config.size("moe_intermediate_size", 512);
  MlpOptions of_shared = settings.mlp;
  of_shared.hidden = config.size("shared_expert_intermediate_size", 512);
  settings.make_feed_forward = [=](const Parameters& layer, std::int64_t /*index*/) {
    const Parameters scope = layer.scope("mlp");
    const FeedForward routed = mixture.make(scope.scope("gate"), scope.scope("experts"));
    const Mlp shared{scope.scope("shared_expert"), of_shared};
    const Linear gate{scope.scope("shared_expert_gate"),
                      {.in = of_shared.in, .out = 1, .bias = false, .least_bits = 16}};
    return [=](const Tensor& x) { return routed(x) + sigmoid(gate(x)) * shared(x); };
  };
}

DecoderSettings qwen3_5_settings(const Config& config, bool has_experts) {
  DecoderSettings settings{config,
                           {.vocabulary = 248320,
                            .context = 32768,
                            .layers = has_experts ? 40 : 32,
                            .width = has_experts ? 2048 : 4096,
                            .hidden = 12288,
                            .heads = 16,
                            .kv_heads = has_experts ? 2 : 4,
                            .head_size = 256}};
  settings.norm.adds_one = true;
  SelfAttentionOptions& attention = settings.attention;
  attention.bias = config.flag("attention_bias", false);
  attention.gated = true;
  attention.head_norm = NormOptions{attention.head_size, settings.norm.epsilon, /*adds_one=*/true};
  settings.rope = read_rope(config, attention.head_size, {.part = 0.25});  // For text, all axes of M-RoPE are one.
  const std::int64_t period = config.size("full_attention_interval", 4);
  settings.read_mixers(config, "linear_attention", [=](std::int64_t layer) { return (layer + 1) % period != 0; });
  settings.make_mixer = [config, norm = settings.norm](const Parameters& layer) {
    return GatedDeltaNet{layer.scope("linear_attn"), config, norm};
  };
  if (has_experts) add_experts(config, settings);
  return settings;
}

/// peft loads the text part alone, in which an adapter's layers have shorter names than the checkpoint's.
DecoderScopes as_causal_model(const Parameters& parameters) {
  const Parameters head = text_part_of(parameters).head;
  const Parameters body = parameters.scope("model");
  return {body.contains("norm.weight") ? body : body.stored_as("model.language_model"), head};
}

}  // namespace

std::unique_ptr<Model> make_qwen3_5_text(const Config& config, const Parameters& parameters) {
  const DecoderSettings settings = qwen3_5_settings(config, config.text("model_type") == "qwen3_5_moe_text");
  if (!parameters.contains("model.language_model.norm.weight")) return make_decoder(parameters, settings);
  return make_decoder(as_causal_model(parameters), settings);
}

std::unique_ptr<Model> make_qwen3_5(const Config& config, const Parameters& parameters) {
  DecoderSettings settings =
      qwen3_5_settings(config.section("text_config"), config.text("model_type") == "qwen3_5_moe");
  settings.embedding.tied = config.flag("tie_word_embeddings", settings.embedding.tied);
  return make_decoder(as_causal_model(parameters), settings);
}

}  // namespace ingot::models
