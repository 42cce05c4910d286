// How transformers spells, in config.json, the settings that many families share.
#include <ingot/config.hpp>

namespace ingot {

Activation read_activation(const Config& config, std::string_view key, std::string_view fallback, bool gated) {
  const std::string name = config.text(key, fallback);
  if (name == "silu" || name == "swish") return gated ? Activation::swiglu : Activation::silu;
  if (name == "gelu" || name == "gelu_python") return gated ? Activation::geglu : Activation::gelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh" || name == "gelu_fast") {
    return gated ? Activation::geglu_tanh : Activation::gelu_tanh;
  }
  if (name == "relu" && !gated) return Activation::relu;
  config.refuse(key, "silu, gelu, gelu_new, gelu_pytorch_tanh and, without a gate, relu");
}

RopeOptions read_rope(const Config& config, std::int64_t head_size) {
  const Config older = config.section("rope_scaling");
  const Config rope = older.empty() ? config.section("rope_parameters") : older;
  return read_rope(config, rope, head_size, config.number("rope_theta", 10000));
}

RopeOptions read_rope(const Config& config, const Config& rope, std::int64_t head_size, double theta) {
  for (const Config& place : {config, rope}) {
    if (place.number("partial_rotary_factor", 1) != 1) place.refuse("partial_rotary_factor", "1");
  }
  if (rope.contains("full_attention")) rope.refuse("full_attention", "one RoPE for all layers");

  RopeOptions options{.head_size = head_size, .theta = rope.number("rope_theta", theta)};
  const std::string_view type_key = rope.contains("rope_type") ? "rope_type" : "type";
  const std::string type = rope.text(type_key, "default");
  if (type == "default") return options;
  if (type != "linear" && type != "llama3") rope.refuse(type_key, "default, linear and llama3");
  options.scaling = type == "linear" ? RopeScaling::linear : RopeScaling::llama3;
  options.factor = rope.number("factor");
  if (type == "llama3") {
    constexpr std::string_view original = "original_max_position_embeddings";
    options.low_frequency_factor = rope.number("low_freq_factor");
    options.high_frequency_factor = rope.number("high_freq_factor");
    options.original_context = config.size(original, rope.size(original, config.size("max_position_embeddings", 2048)));
  }
  return options;
}

}  // namespace ingot
