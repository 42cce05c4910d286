// Llama 2 and 3, and the models that share their architecture, such as SmolLM2.
#include "models/families/decoder.hpp"
#include "models/families/families.hpp"

namespace ingot::models {

std::unique_ptr<Model> make_llama(const Config& config, const Parameters& parameters) {
  DecoderSettings settings{config, {}};
  settings.attention.bias = config.flag("attention_bias", false);
  settings.mlp.bias = config.flag("mlp_bias", false);
  settings.rope = read_rope(config, settings.attention.head_size);
  return make_decoder(parameters, settings);
}

}  // namespace ingot::models
