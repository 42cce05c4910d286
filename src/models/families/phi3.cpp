// Phi-3 and Phi-4: a Llama whose products of one input are joined, with LongRoPE over all or part of a head.
#include "models/families/decoder.hpp"
#include "models/families/families.hpp"

namespace ingot::models {

std::unique_ptr<Model> make_phi3(const Config& config, const Parameters& parameters) {
  DecoderSettings settings{
      config, {.vocabulary = 32064, .context = 4096, .width = 3072, .hidden = 8192, .epsilon = 1e-5, .padding = 32000}};
  settings.attention.joined = true;
  settings.rope = read_rope(config, settings.attention.head_size, {.part = 1, .longrope_context = 4096});
  settings.residual_dropout = static_cast<float>(config.number("resid_pdrop", 0));
  for (LayerSettings& layer : settings.layers) layer.window = read_window(config, std::nullopt);
  settings.make_feed_forward = [mlp = settings.mlp](const Parameters& layer, std::int64_t /*index*/) {
    const Linear gate_up{layer.scope("mlp.gate_up_proj"), {mlp.in, 2 * mlp.hidden, /*bias=*/false}};
    const Linear down{layer.scope("mlp.down_proj"), {mlp.hidden, mlp.in, /*bias=*/false}};
    return [=](const Tensor& x) {
      const Tensor both = gate_up(x);
      return down(activate(slice(both, 1, 0, mlp.hidden), slice(both, 1, mlp.hidden, 2 * mlp.hidden), mlp.activation));
    };
  };
  return make_decoder(parameters, settings);
}

}  // namespace ingot::models
