// gpt-oss: attention sinks, a window in every other layer, YaRN, and experts with biases and a clamped gate.
#include <limits>

#include "models/families/decoder.hpp"
#include "models/families/families.hpp"

namespace ingot::models {
namespace {

/// Their matrices are stored transposed, and the elements of the gate alternate with those that it multiplies.
class ClampedExperts {
 public:
  ClampedExperts(const Parameters& parameters, const ExpertsOptions& sizes, const Config& config)
      : gate_up_{parameters.stack("gate_up_proj", sizes.experts, 2 * sizes.hidden, sizes.width, {.transposed = true})},
        gate_up_bias_{parameters.tensor("gate_up_proj_bias", {sizes.experts, 2 * sizes.hidden})},
        down_{parameters.stack("down_proj", sizes.experts, sizes.width, sizes.hidden, {.transposed = true})},
        down_bias_{parameters.tensor("down_proj_bias", {sizes.experts, sizes.width})},
        alpha_{static_cast<float>(config.number("swiglu_alpha", 1.702))},
        limit_{static_cast<float>(config.number("swiglu_limit", 7))} {
    if (alpha_ == 0) config.refuse("swiglu_alpha");
    if (limit_ < 0) config.refuse("swiglu_limit", "0 or more");
  }

  Tensor operator()(const Tensor& x, const Routing& routing) const {
    const bool transposed = !down_.is_packed();
    const Tensor both = expert_linear(x, routing.ids, gate_up_, {gate_up_bias_, transposed});
    const Shape half = both.shape().with(2, both.shape()[2] / 2);
    const Tensor halves = transpose(reshape(both, {half[0], half[1], half[2], 2}));
    const Tensor gate = clamp(reshape(slice(halves, 2, 0, 1), half), -std::numeric_limits<float>::infinity(), limit_);
    const Tensor up = clamp(reshape(slice(halves, 2, 1, 2), half), -limit_, limit_);
    const Tensor hidden = activate(gate * alpha_, (up + 1) / alpha_, Activation::swiglu);
    return expert_linear(hidden, routing.ids, down_,
                         {.bias = down_bias_, .transposed = transposed, .shares = routing.shares});
  }

 private:
  Tensor gate_up_;
  Tensor gate_up_bias_;
  Tensor down_;
  Tensor down_bias_;
  float alpha_;
  float limit_;
};

}  // namespace

std::unique_ptr<Model> make_gpt_oss(const Config& config, const Parameters& parameters) {
  DecoderSettings settings{config,
                           {.vocabulary = 201088,
                            .context = 131072,
                            .layers = 36,
                            .width = 2880,
                            .hidden = 2880,
                            .heads = 64,
                            .kv_heads = 8,
                            .head_size = 64,
                            .epsilon = 1e-5}};
  settings.attention.bias = config.flag("attention_bias", true);
  settings.attention.sinks = true;
  settings.read_windows(config, read_window(config, 128), [](std::int64_t layer) { return layer % 2 == 0; });
  settings.rope = read_rope(config, settings.attention.head_size, {.theta = 150000});
  if (!has_rope_object(config)) {
    settings.rope = {.head_size = settings.rope.head_size,
                     .theta = settings.rope.theta,
                     .scaling = RopeScaling::yarn,
                     .factor = 32,
                     .high_frequency_factor = 32,
                     .original_context = config.size("original_max_position_embeddings", 4096),
                     .truncates = false};
  }
  MixtureSettings mixture{config, settings, 128, 4};
  mixture.router.bias = true;
  settings.make_feed_forward = [&](const Parameters& layer, std::int64_t /*index*/) {
    const Router router{layer.scope("mlp.router"), mixture.router};
    const ClampedExperts experts{layer.scope("mlp.experts"), mixture.experts, config};
    return [=](const Tensor& x) { return experts(x, router(x)); };
  };
  return make_decoder(parameters, settings);
}

}  // namespace ingot::models
