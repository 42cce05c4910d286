// How transformers spells, in config.json, the settings that many families share.
#include <cmath>
#include <ingot/config.hpp>

namespace ingot {
namespace {

void read_yarn(const Config& rope, RopeOptions& options) {
  const auto unless_zero = [&rope](std::string_view key, double fallback) {
    return rope.number(key, 0) != 0 ? rope.number(key) : fallback;
  };
  options.high_frequency_factor = unless_zero("beta_fast", 32);
  options.low_frequency_factor = unless_zero("beta_slow", 1);
  options.truncates = rope.flag("truncate", true);
  if (rope.number("mscale", 0) != 0 && rope.number("mscale_all_dim", 0) != 0 && options.factor > 1) {
    const auto scale = [&](std::string_view key) { return 1 + 0.1 * rope.number(key) * std::log(options.factor); };
    options.amplitude = scale("mscale") / scale("mscale_all_dim");
  }
}

RopeScaling read_scaling(const Config& rope, const RopeDefaults& defaults) {
  const std::string_view key = rope.contains("rope_type") ? "rope_type" : "type";
  const std::string type = rope.text(key, "default");
  if (type == "default") return RopeScaling::none;
  if (type == "longrope") return RopeScaling::longrope;
  if (defaults.longrope_context) {
    if (type != "su" && type != "yarn") rope.refuse(key, "default and longrope in this family");
    return RopeScaling::longrope;
  }
  if (type == "linear" || type == "proportional") return RopeScaling::linear;
  if (type != "llama3" && type != "yarn") rope.refuse(key, "default, linear, llama3, longrope, proportional and yarn");
  return type == "yarn" ? RopeScaling::yarn : RopeScaling::llama3;
}

RopeOptions read_rope_object(const Config& config, const Config& rope, std::int64_t head_size,
                             const RopeDefaults& defaults) {
  if (rope.contains("full_attention")) rope.refuse("full_attention", "one RoPE for all layers");
  RopeOptions options{.head_size = head_size,
                      .theta = rope.number("rope_theta", defaults.theta),
                      .scaling = read_scaling(rope, defaults)};

  constexpr std::string_view part_key = "partial_rotary_factor";
  const Config& with_part = rope.contains(part_key) ? rope : config;
  const double part = with_part.number(part_key, defaults.part.value_or(1));
  if (part < 0 || part > 1) with_part.refuse(part_key, "0 to 1");
  if (rope.text("rope_type", rope.text("type", "")) == "proportional") {
    options.proportion = part;
    options.factor = rope.number("factor", 1);
    return options;
  }
  if (part != 1 && !defaults.part) with_part.refuse(part_key, "1 in this family");
  options.head_size = static_cast<std::int64_t>(static_cast<double>(head_size) * part);
  if (options.scaling == RopeScaling::none) return options;

  constexpr std::string_view original = "original_max_position_embeddings";
  const std::int64_t context = config.size("max_position_embeddings", defaults.longrope_context.value_or(2048));
  options.original_context = config.size(original, defaults.longrope_context.value_or(rope.size(original, context)));
  if (options.scaling == RopeScaling::linear || options.scaling == RopeScaling::llama3) {
    options.factor = rope.number("factor");
    if (options.scaling == RopeScaling::linear) return options;
    options.low_frequency_factor = rope.number("low_freq_factor");
    options.high_frequency_factor = rope.number("high_freq_factor");
    return options;
  }
  options.factor = rope.number("factor", static_cast<double>(context) / static_cast<double>(options.original_context));
  options.short_divisors = rope.numbers("short_factor");
  options.long_divisors = rope.numbers("long_factor");
  if (options.scaling == RopeScaling::yarn) read_yarn(rope, options);
  if (rope.contains("attention_factor")) options.amplitude = rope.number("attention_factor");
  return options;
}

}  // namespace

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

std::optional<std::int32_t> read_padding(const Config& config, std::optional<std::int32_t> fallback) {
  constexpr std::string_view key = "pad_token_id";
  if (!config.contains(key)) return config.is_null(key) ? std::nullopt : fallback;
  const std::int64_t id = config.integer(key);
  const std::int64_t row = id < 0 ? id + config.size("vocab_size", 1) : id;  // As Python counts from the end.
  return row >= 0 && row < Config::max_size ? std::optional{static_cast<std::int32_t>(row)} : std::nullopt;
}

RopeOptions read_rope(const Config& config, std::int64_t head_size, const RopeDefaults& defaults) {
  const Config older = config.section("rope_scaling");
  RopeDefaults given = defaults;
  given.theta = config.number("rope_theta", defaults.theta);
  return read_rope_object(config, older.empty() ? config.section("rope_parameters") : older, head_size, given);
}

RopeOptions read_rope(const Config& config, const Config& rope, std::int64_t head_size, double theta) {
  return read_rope_object(config, rope, head_size, {theta});
}

}  // namespace ingot
