// Gemma 4. Layers with and without a window have heads of their own sizes, and the last layers may attend to the keys
// and values of earlier ones. The small models give each layer an embedding of its own, and one has experts beside
// its MLP.
#include <cmath>
#include <map>

#include "models/families/decoder.hpp"
#include "models/families/families.hpp"
#include "models/families/gemma.hpp"

namespace ingot::models {
namespace {

constexpr DecoderDefaults gemma4_defaults = gemma_defaults_with(/*vocabulary=*/262144, /*layers=*/30);

struct Gemma4Layer {
  std::optional<std::int64_t> window;
  std::int64_t head_size;
  std::int64_t kv_heads;
  bool has_values;    ///< If not, they are the keys before their norm.
  bool borrows_keys;  ///< And values, from the last layer of its kind that has its own.
};

/// transformers saves the sizes of the heads by layer, where published files have those of the full layers.
void read_head_sizes(const Config& config, std::int64_t index, Gemma4Layer& layer) {
  if (!config.contains("per_layer_config")) {
    if (layer.window) return;
    layer.head_size = config.size("global_head_dim", 512);
    if (!layer.has_values) layer.kv_heads = config.size("num_global_key_value_heads", layer.kv_heads);
    return;
  }
  const Config by_layer = config.section("per_layer_config");
  for (const std::string& number : by_layer.keys()) {
    if (number.substr(std::min(number.find_first_not_of('0'), number.size() - 1)) != std::to_string(index)) continue;
    const Config own = by_layer.section(number);
    for (const std::string& key : own.keys()) {
      if (key != "head_dim" && key != "num_key_value_heads") own.refuse(key, "head_dim and num_key_value_heads here");
    }
    layer.head_size = own.size("head_dim", layer.head_size);
    layer.kv_heads = own.size("num_key_value_heads", layer.kv_heads);
  }
}

std::vector<Gemma4Layer> read_layers(const Config& config, DecoderSettings& settings) {
  settings.read_windows(config, read_window(config, 512), [](std::int64_t layer) { return (layer + 1) % 6 != 0; });
  settings.layers.back().window.reset();
  const std::int64_t first_borrower = std::ssize(settings.layers) - config.integer("num_kv_shared_layers", 0);
  std::vector<Gemma4Layer> layers;
  std::map<bool, Gemma4Layer> last_owner;
  for (const LayerSettings& shared : settings.layers) {
    const bool slides = shared.window.has_value();
    Gemma4Layer layer{shared.window, settings.attention.head_size, settings.attention.kv_heads,
                      slides || !config.flag("attention_k_eq_v", false), std::ssize(layers) >= first_borrower};
    read_head_sizes(config, std::ssize(layers), layer);
    if (layer.borrows_keys && !last_owner.contains(slides)) {
      config.refuse("num_kv_shared_layers", "only layers that follow one of their type with keys of its own");
    }
    if (last_owner.contains(slides) && last_owner.at(slides).head_size != layer.head_size) {
      config.refuse("per_layer_config", "one head_dim for each type of layer");
    }
    if (!layer.borrows_keys) last_owner.insert_or_assign(slides, layer);
    layers.push_back(layer);
  }
  return layers;
}

RopeOptions gemma4_rope(const Config& config, const Gemma4Layer& layer) {
  if (config.contains("rope_parameters")) {
    const Config rope =
        config.section("rope_parameters").section(layer.window ? "sliding_attention" : "full_attention");
    return read_rope(config, rope, layer.head_size, rope.number("rope_theta"));
  }
  return {.head_size = layer.head_size, .theta = layer.window ? 1e4 : 1e6, .proportion = layer.window ? 1 : 0.25};
}

Tensor ones(std::int64_t count) { return Tensor::from(std::vector(count, 1.0F), {count}); }

/// What the layers of one kind have in common in a pass.
struct SharedState {
  Tensor rotations;
  Tensor keys;
  Tensor values;
};

class Gemma4Attention {
 public:
  Gemma4Attention(const Parameters& parameters, const DecoderSettings& settings, const Gemma4Layer& layer)
      : layer_{layer},
        heads_{settings.attention.heads},
        options_{.scale = 1.0F, .window = layer.window, .dropout = settings.attention.attention.dropout},
        norm_{layer.head_size, settings.norm.epsilon},
        query_{parameters.scope("q_proj"), {settings.norm.width, heads_ * layer.head_size, settings.attention.bias}},
        query_norm_{parameters.scope("q_norm"), norm_},
        output_{parameters.scope("o_proj"), {heads_ * layer.head_size, settings.norm.width, settings.attention.bias}} {
    if (layer.borrows_keys) {
      for (const char* leftover : {"k_proj.", "v_proj.", "k_norm."}) parameters.skip(leftover);
      return;
    }
    const LinearOptions into_heads{settings.norm.width, layer.kv_heads * layer.head_size, settings.attention.bias};
    key_.emplace(parameters.scope("k_proj"), into_heads);
    key_norm_.emplace(parameters.scope("k_norm"), norm_);
    if (layer.has_values) value_.emplace(parameters.scope("v_proj"), into_heads);
    value_gains_ = ones(layer.head_size);
  }

  Tensor operator()(const Tensor& x, Context& context, SharedState& shared) const {
    const std::int64_t tokens = x.shape()[0];
    const Tensor queries = rope(query_norm_(reshape(query_(x), {tokens, heads_, layer_.head_size})), shared.rotations);
    if (key_ && key_norm_) {
      const Tensor keys = reshape((*key_)(x), {tokens, layer_.kv_heads, layer_.head_size});
      shared.keys = rope((*key_norm_)(keys), shared.rotations);
      shared.values = rms_norm(value_ ? reshape((*value_)(x), keys.shape()) : keys, value_gains_,
                               static_cast<float>(norm_.epsilon));
    }
    return output_(
        reshape(context.attend(queries, shared.keys, shared.values, options_), {tokens, heads_ * layer_.head_size}));
  }

 private:
  Gemma4Layer layer_;
  std::int64_t heads_;
  AttentionOptions options_;
  NormOptions norm_;
  Linear query_;
  RmsNorm query_norm_;
  std::optional<Linear> key_;
  std::optional<RmsNorm> key_norm_;
  std::optional<Linear> value_;
  Tensor value_gains_;
  Linear output_;
};

/// The MLP and, if there are any, the experts, which have norms of their own.
FeedForward gemma4_feed_forward(const Parameters& layer, const Config& config, const NormOptions& norm,
                                const MlpOptions& of_mlp) {
  const RmsNorm before{layer.scope("pre_feedforward_layernorm"), norm};
  const Mlp mlp{layer.scope("mlp"), of_mlp};
  if (!config.flag("enable_moe_block", false)) return [=](const Tensor& x) { return mlp(before(x)); };

  const std::int64_t count = config.size("num_experts");
  const std::int64_t chosen = config.size("top_k_experts");
  const Tensor router_gains = layer.tensor("router.scale", {norm.width}, {.mean = 1});
  const Linear router{layer.scope("router.proj"), {.in = norm.width, .out = count, .bias = false, .least_bits = 16}};
  const Tensor expert_scales = layer.tensor("router.per_expert_scale", {count}, {.mean = 1});
  const Experts experts{layer.scope("experts"),
                        {count, norm.width, config.size("moe_intermediate_size"), of_mlp.activation}};
  const RmsNorm after_mlp{layer.scope("post_feedforward_layernorm_1"), norm};
  const RmsNorm before_experts{layer.scope("pre_feedforward_layernorm_2"), norm};
  const RmsNorm after_experts{layer.scope("post_feedforward_layernorm_2"), norm};
  return [=](const Tensor& x) {
    const Tensor gains = router_gains / std::sqrt(static_cast<float>(norm.width));
    Routing routing = route(router(rms_norm(x, gains, static_cast<float>(norm.epsilon))), chosen);
    routing.shares =
        routing.shares * reshape(embedding(reshape(expert_scales, {count, 1}), routing.ids), routing.ids.shape());
    return after_mlp(mlp(before(x))) + after_experts(experts(before_experts(x), routing));
  };
}

/// A layer's use of its own embedding.
struct LayerInput {
  Tensor operator()(const Tensor& x, const Tensor& input) const {
    return norm(output(activate(gate(x), input, activation)));
  }

  Linear gate;
  Linear output;
  RmsNorm norm;
  Activation activation;
};

struct Gemma4Block {
  Tensor operator()(Tensor x, Context& context, SharedState& shared, const Tensor& own_input) const {
    x = x + after_attention(attention(before_attention(x), context, shared));
    x = x + after_feed_forward(feed_forward(x));
    if (input) x = x + (*input)(x, own_input);
    return x * scale;
  }

  bool slides;
  RmsNorm before_attention;
  Gemma4Attention attention;
  RmsNorm after_attention;
  FeedForward feed_forward;
  RmsNorm after_feed_forward;
  Tensor scale;
  std::optional<LayerInput> input;
};

/// Gives [tokens, layers, size]: a mean of what the token's embedding suggests and of a table's own rows.
struct LayerEmbeddings {
  Tensor operator()(const Tensor& tokens, const Tensor& x) const {
    const Shape shape{x.shape()[0], layers, size};
    const Tensor projected = norm(reshape(projection(x) / std::sqrt(static_cast<float>(x.shape()[1])), shape));
    return (projected + reshape(table(tokens), shape) * std::sqrt(static_cast<float>(size))) * std::sqrt(0.5F);
  }

  std::int64_t layers;
  std::int64_t size;
  Embedding table;
  Linear projection;
  RmsNorm norm;
};

class Gemma4 final : public Model {
 public:
  Gemma4(const DecoderScopes& scopes, const Config& config, DecoderSettings settings)
      : sizes_{settings.sizes},
        embedding_{scopes.body.scope("embed_tokens"), scopes.head, settings.embedding},
        norm_{scopes.body.scope("norm"), settings.norm},
        logit_cap_{static_cast<float>(config.number("final_logit_softcapping", 0))} {
    if (config.text("use_bidirectional_attention", "vision") != "vision") config.refuse("use_bidirectional_attention");
    if (config.contains("final_logit_softcapping") && logit_cap_ == 0) config.refuse("final_logit_softcapping");
    settings.attention.bias = config.flag("attention_bias", false);
    if (config.integer("hidden_size_per_layer_input", 256) != 0) add_layer_embeddings(scopes.body, config, settings);
    for (const Gemma4Layer& layer : read_layers(config, settings)) {
      ropes_.try_emplace(layer.window.has_value(), gemma4_rope(config, layer));
      add_block(scopes.body.scope("layers").scope(std::ssize(blocks_)), config, settings, layer);
    }
  }

  ModelSizes sizes() const override { return sizes_; }

  Tensor forward(const Tensor& tokens, Context& context) const override {
    std::map<bool, SharedState> shared;
    for (const auto& [slides, rope] : ropes_) shared[slides].rotations = rope.rotations(context);
    Tensor x = embedding_(tokens);
    x = x * std::sqrt(static_cast<float>(x.shape()[1]));
    const Tensor inputs = layer_embeddings_ ? (*layer_embeddings_)(tokens, x) : Tensor{};
    for (std::int64_t i = 0; i < std::ssize(blocks_); ++i) {
      const Tensor own = inputs ? reshape(slice(inputs, 1, i, i + 1), x.shape().with(1, inputs.shape()[2])) : Tensor{};
      x = blocks_[i](x, context, shared[blocks_[i].slides], own);
    }
    return norm_(x);
  }

  Tensor head(const Tensor& hidden) const override {
    return logit_cap_ == 0 ? embedding_.logits(hidden) : tanh(embedding_.logits(hidden / logit_cap_)) * logit_cap_;
  }

 private:
  void add_layer_embeddings(const Parameters& body, const Config& config, const DecoderSettings& settings) {
    const std::int64_t layers = std::ssize(settings.layers);
    const std::int64_t size = config.size("hidden_size_per_layer_input", 256);
    const EmbeddingOptions table{config.size("vocab_size_per_layer_input", gemma4_defaults.vocabulary), layers * size,
                                 settings.embedding.padding, /*is_vocabulary=*/true};
    layer_embeddings_ = {
        layers,
        size,
        {body.scope("embed_tokens_per_layer"), table},
        {body.scope("per_layer_model_projection"), {settings.norm.width, layers * size, /*bias=*/false}},
        {body.scope("per_layer_projection_norm"), {size, settings.norm.epsilon}}};
  }

  void add_block(const Parameters& scope, const Config& config, const DecoderSettings& settings,
                 const Gemma4Layer& layer) {
    const auto norm = [&](std::string_view name) { return RmsNorm{scope.scope(name), settings.norm}; };
    MlpOptions mlp = settings.mlp;
    if (layer.borrows_keys && config.flag("use_double_wide_mlp", false)) mlp.hidden *= 2;
    blocks_.push_back({layer.window.has_value(),
                       norm("input_layernorm"),
                       {scope.scope("self_attn"), settings, layer},
                       norm("post_attention_layernorm"),
                       gemma4_feed_forward(scope, config, settings.norm, mlp),
                       norm("post_feedforward_layernorm"),
                       scope.constant("layer_scalar", {1}, {.mean = 1})});
    if (!layer_embeddings_) return;
    const std::int64_t size = layer_embeddings_->size;
    blocks_.back().input = {{scope.scope("per_layer_input_gate"), {mlp.in, size, /*bias=*/false}},
                            {scope.scope("per_layer_projection"), {size, mlp.in, /*bias=*/false}},
                            norm("post_per_layer_input_norm"),
                            mlp.activation};
  }

  ModelSizes sizes_;
  TokenEmbedding embedding_;
  std::optional<LayerEmbeddings> layer_embeddings_;
  std::map<bool, Rope> ropes_;  ///< By whether a layer has a window.
  std::vector<Gemma4Block> blocks_;
  RmsNorm norm_;
  float logit_cap_;  ///< 0 for none.
};

}  // namespace

std::unique_ptr<Model> make_gemma4_text(const Config& config, const Parameters& parameters) {
  const DecoderScopes scopes{parameters.body("model", "norm.weight"), parameters.scope("lm_head")};
  return std::make_unique<Gemma4>(scopes, config, DecoderSettings{config, gemma4_defaults});
}

std::unique_ptr<Model> make_gemma4(const Config& config, const Parameters& parameters) {
  const Config text = config.section("text_config");
  DecoderSettings settings{text, gemma4_defaults};
  settings.embedding.tied = config.flag("tie_word_embeddings", true);
  return std::make_unique<Gemma4>(text_part_of(parameters), text, settings);
}

}  // namespace ingot::models
