// Mistral: a Llama whose layers all have a window, if any has, unless it lists their types as Ministral does.
#include "models/families/decoder.hpp"
#include "models/families/families.hpp"

namespace ingot::models {

std::unique_ptr<Model> make_mistral(const Config& config, const Parameters& parameters) {
  DecoderSettings settings{config, {.context = 131072, .hidden = 14336, .kv_heads = 8}};
  settings.rope = read_rope(config, settings.attention.head_size);
  const std::optional<std::int64_t> window = read_window(config);
  settings.read_windows(config, window, [&](std::int64_t /*layer*/) { return window.has_value(); });
  return make_decoder(parameters, settings);
}

}  // namespace ingot::models
