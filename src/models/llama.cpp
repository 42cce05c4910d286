// Llama 2 and 3, and the models that share their architecture, such as SmolLM2.
#include <vector>

#include "models/families.hpp"

namespace ingot::models::llama {
namespace {

struct Settings {
  explicit Settings(const Config& config)
      : sizes{.vocabulary = config.size("vocab_size", 32000), .context = config.size("max_position_embeddings", 2048)},
        layers{config.size("num_hidden_layers", 32)},
        width{config.size("hidden_size", 4096)},
        heads{config.size("num_attention_heads", 32)},
        embedding{.vocabulary = sizes.vocabulary, .width = width, .tied = config.flag("tie_word_embeddings", false)},
        norm{.width = width, .epsilon = config.number("rms_norm_eps", 1e-6)},
        attention{.width = width,
                  .heads = heads,
                  .kv_heads = config.size("num_key_value_heads", heads),
                  .head_size = config.size("head_dim", width / heads),
                  .bias = config.flag("attention_bias", false)},
        rope{read_rope(config, attention.head_size)},
        mlp{.in = width,
            .hidden = config.size("intermediate_size", 11008),
            .activation = read_activation(config, "hidden_act", "silu", /*gated=*/true),
            .bias = config.flag("mlp_bias", false)} {
    refuse_windows(config, sizes.context);
  }

  ModelSizes sizes;
  std::int64_t layers;
  std::int64_t width;
  std::int64_t heads;
  TokenEmbeddingOptions embedding;
  NormOptions norm;
  SelfAttentionOptions attention;
  RopeOptions rope;
  MlpOptions mlp;
};

class Block {
 public:
  Block(const Parameters& parameters, const Settings& settings)
      : attention_norm_{parameters.scope("input_layernorm"), settings.norm},
        attention_{parameters.scope("self_attn"), settings.attention},
        mlp_norm_{parameters.scope("post_attention_layernorm"), settings.norm},
        mlp_{parameters.scope("mlp"), settings.mlp} {
    parameters.skip("self_attn.rotary_emb.inv_freq");
  }

  Tensor operator()(Tensor x, Context& context, const Tensor& rotations) const {
    x = x + attention_(attention_norm_(x), context, rotations);
    return x + mlp_(mlp_norm_(x));
  }

 private:
  RmsNorm attention_norm_;
  SelfAttention attention_;
  RmsNorm mlp_norm_;
  Mlp mlp_;
};

class Llama final : public Model {
 public:
  Llama(const Parameters& body, const Parameters& head, const Settings& settings)
      : sizes_{settings.sizes},
        embedding_{body.scope("embed_tokens"), head, settings.embedding},
        rope_{settings.rope},
        norm_{body.scope("norm"), settings.norm} {
    for (std::int64_t i = 0; i < settings.layers; ++i) blocks_.emplace_back(body.scope("layers").scope(i), settings);
  }

  ModelSizes sizes() const override { return sizes_; }

  Tensor forward(const Tensor& tokens, Context& context) const override {
    const Tensor rotations = rope_.rotations(context.positions());
    Tensor x = embedding_(tokens);
    for (const Block& block : blocks_) x = block(x, context, rotations);
    return norm_(x);
  }

  Tensor head(const Tensor& hidden) const override { return embedding_.logits(hidden); }

 private:
  ModelSizes sizes_;
  TokenEmbedding embedding_;
  Rope rope_;
  std::vector<Block> blocks_;
  RmsNorm norm_;
};

}  // namespace

std::unique_ptr<Model> make(const Config& config, const Parameters& parameters) {
  const Parameters body = parameters.body("model", "norm.weight");
  return std::make_unique<Llama>(body, parameters.scope("lm_head"), Settings{config});
}

}  // namespace ingot::models::llama
