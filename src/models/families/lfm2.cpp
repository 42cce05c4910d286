// LFM2: most layers have a short convolution between two gates in place of attention.
#include <algorithm>

#include "models/families/decoder.hpp"
#include "models/families/families.hpp"

namespace ingot::models {
namespace {

class ShortConvolution {
 public:
  ShortConvolution(const Parameters& parameters, std::int64_t width, std::int64_t taps, bool bias)
      : input_{parameters.scope("in_proj"), {width, 3 * width, bias}},
        weight_{parameters.tensor("conv.weight", {width, 1, taps}, {.deviation = 0.02})},
        bias_{bias ? parameters.tensor("conv.bias", {width}) : Tensor{}},
        output_{parameters.scope("out_proj"), {width, width, bias}} {}

  Tensor operator()(const Tensor& x, Context& context) const {
    const std::int64_t width = x.shape()[1];
    const Tensor all = input_(x);
    const auto part = [&](std::int64_t index) { return slice(all, 1, index * width, (index + 1) * width); };
    const Tensor convolved = context.convolve(part(0) * part(2), reshape(weight_, {width, weight_.shape()[2]}));
    return output_(part(1) * (bias_ ? convolved + bias_ : convolved));
  }

 private:
  Linear input_;
  Tensor weight_;
  Tensor bias_;
  Linear output_;
};

std::int64_t hidden_size_of(const Config& config) {
  const std::int64_t given = config.size("block_ff_dim", config.size("intermediate_size", 12288));
  if (!config.flag("block_auto_adjust_ff_dim", true)) return given;
  const std::int64_t adjusted = 2 * given / 3;
  if (config.is_null("block_ffn_dim_multiplier")) return adjusted;
  const double scaled = config.number("block_ffn_dim_multiplier", 1) * static_cast<double>(adjusted);
  if (scaled < 1 || scaled > Config::max_size) config.refuse("block_ffn_dim_multiplier");
  const std::int64_t multiple = config.size("block_multiple_of", 256);
  return (static_cast<std::int64_t>(scaled) + multiple - 1) / multiple * multiple;
}

}  // namespace

std::unique_ptr<Model> make_lfm2(const Config& config, const Parameters& parameters) {
  DecoderSettings settings{
      config, {.vocabulary = 65536, .context = 128000, .width = 2560, .kv_heads = 8, .tied = true, .padding = 0}};
  settings.embedding.tied = config.flag("tie_embedding", settings.embedding.tied);
  settings.norm.epsilon = config.number("norm_eps", 1e-5);
  settings.names = {"operator_norm", "ffn_norm", "feed_forward", "embedding_norm"};
  settings.attention.attention.dropout = 0;
  settings.attention.head_norm = NormOptions{settings.attention.head_size, settings.norm.epsilon};
  settings.attention.names = {"out_proj", "q_layernorm", "k_layernorm"};
  settings.rope = read_rope(config, settings.attention.head_size, {.theta = 1e6});
  settings.mlp.hidden = hidden_size_of(config);
  settings.mlp.activation = Activation::swiglu;
  settings.mlp.names = {.up = "w3", .down = "w2", .gate = "w1"};

  const std::vector<std::int64_t> attending = config.integers("full_attn_idxs");
  settings.read_mixers(config, "conv", [&](std::int64_t layer) {
    return config.contains("full_attn_idxs") && std::ranges::count(attending, layer) == 0;
  });
  settings.make_mixer = [&](const Parameters& layer) {
    return ShortConvolution{layer.scope("conv"), settings.norm.width, config.size("conv_L_cache", 3),
                            config.flag("conv_bias", false)};
  };
  return make_decoder(parameters, settings);
}

}  // namespace ingot::models
