// GPT-2, whose checkpoints hold the blocks' matrices transposed, and queries, keys and values as one.
#include <cmath>
#include <ingot/error.hpp>
#include <vector>

#include "models/families/families.hpp"

namespace ingot::models {
namespace {

struct Settings {
  explicit Settings(const Config& config)
      : sizes{.vocabulary = config.size("vocab_size", 50257),
              .context = config.size("max_position_embeddings", config.size("n_positions", 1024))},
        layers{config.size("num_hidden_layers", config.size("n_layer", 12))},
        width{config.size("hidden_size", config.size("n_embd", 768))},
        heads{config.size("num_attention_heads", config.size("n_head", 12))},
        scales_by_size{config.flag("scale_attn_weights", true)},
        scales_by_layer{config.flag("scale_attn_by_inverse_layer_idx", false)},
        embedding_dropout{static_cast<float>(config.number("embd_pdrop", 0.1))},
        residual_dropout{static_cast<float>(config.number("resid_pdrop", 0.1))},
        attention_dropout{static_cast<float>(config.number("attn_pdrop", 0.1))},
        embedding{.vocabulary = sizes.vocabulary, .width = width, .tied = config.flag("tie_word_embeddings", true)},
        norm{.width = width, .epsilon = config.number("layer_norm_epsilon", 1e-5)},
        mlp{.in = width,
            .hidden = config.size("n_inner", 4 * width),
            .activation = read_activation(config, "activation_function", "gelu_new", /*gated=*/false),
            .transposed = true,
            .names = {.up = "c_fc", .down = "c_proj"}} {
    if (width % heads != 0) {
      throw Error{ErrorCode::invalid_argument,
                  std::to_string(heads) + " heads do not divide a width of " + std::to_string(width)};
    }
  }

  float scale(std::int64_t layer) const {
    const std::int64_t head_size = width / heads;
    const double divisor = scales_by_size ? std::sqrt(head_size) : 1;
    return static_cast<float>(1 / (scales_by_layer ? divisor * static_cast<double>(layer + 1) : divisor));
  }

  ModelSizes sizes;
  std::int64_t layers;
  std::int64_t width;
  std::int64_t heads;
  bool scales_by_size;
  bool scales_by_layer;
  float embedding_dropout;
  float residual_dropout;
  float attention_dropout;
  TokenEmbeddingOptions embedding;
  NormOptions norm;
  MlpOptions mlp;
};

class Block {
 public:
  Block(const Parameters& parameters, const Settings& settings, std::int64_t layer)
      : heads_{settings.heads},
        dropout_{settings.residual_dropout},
        attention_{.scale = settings.scale(layer), .dropout = settings.attention_dropout},
        attention_norm_{parameters.scope("ln_1"), settings.norm},
        into_heads_{parameters.scope("attn.c_attn"),
                    {.in = settings.width, .out = 3 * settings.width, .transposed = true}},
        out_of_heads_{parameters.scope("attn.c_proj"),
                      {.in = settings.width, .out = settings.width, .transposed = true}},
        mlp_norm_{parameters.scope("ln_2"), settings.norm},
        mlp_{parameters.scope("mlp"), settings.mlp} {
    parameters.skip("attn.bias");  // Older checkpoints store the causal mask.
    parameters.skip("attn.masked_bias");
  }

  Tensor operator()(Tensor x, Context& context) const {
    x = x + context.dropout(attend(attention_norm_(x), context), dropout_);
    return x + context.dropout(mlp_(mlp_norm_(x)), dropout_);
  }

 private:
  Tensor attend(const Tensor& x, Context& context) const {
    const Tensor joined = reshape(into_heads_(x), {x.shape()[0], 3 * heads_, x.shape()[1] / heads_});
    const auto third = [&](std::int64_t i) { return slice(joined, 1, i * heads_, (i + 1) * heads_); };
    return out_of_heads_(reshape(context.attend(third(0), third(1), third(2), attention_), x.shape()));
  }

  std::int64_t heads_;
  float dropout_;
  AttentionOptions attention_;
  LayerNorm attention_norm_;
  Linear into_heads_;
  Linear out_of_heads_;
  LayerNorm mlp_norm_;
  Mlp mlp_;
};

class Gpt2 final : public Model {
 public:
  Gpt2(const Parameters& body, const Parameters& head, const Settings& settings)
      : sizes_{settings.sizes},
        dropout_{settings.embedding_dropout},
        embedding_{body.scope("wte"), head, settings.embedding},
        positions_{body.scope("wpe"), {.rows = sizes_.context, .width = settings.width}},
        norm_{body.scope("ln_f"), settings.norm} {
    for (std::int64_t i = 0; i < settings.layers; ++i) blocks_.emplace_back(body.scope("h").scope(i), settings, i);
  }

  ModelSizes sizes() const override { return sizes_; }

  Tensor forward(const Tensor& tokens, Context& context) const override {
    Tensor x = context.dropout(embedding_(tokens) + positions_(context.positions()), dropout_);
    for (const Block& block : blocks_) x = block(x, context);
    return norm_(x);
  }

  Tensor head(const Tensor& hidden) const override { return embedding_.logits(hidden); }

 private:
  ModelSizes sizes_;
  float dropout_;
  TokenEmbedding embedding_;
  Embedding positions_;
  std::vector<Block> blocks_;
  LayerNorm norm_;
};

}  // namespace

std::unique_ptr<Model> make_gpt2(const Config& config, const Parameters& parameters) {
  const Parameters body = parameters.body("transformer", "wpe.weight");
  return std::make_unique<Gpt2>(body, parameters.scope("lm_head"), Settings{config});
}

}  // namespace ingot::models
