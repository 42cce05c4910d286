#include "models/families/decoder.hpp"

namespace ingot::models {
namespace {

class DecoderBlock {
 public:
  DecoderBlock(const Parameters& parameters, const DecoderSettings& settings, std::optional<std::int64_t> window)
      : attention_norm_{parameters.scope("input_layernorm"), settings.norm},
        attention_{parameters.scope("self_attn"), with_window(settings.attention, window)},
        mlp_norm_{parameters.scope(settings.norms_results ? "pre_feedforward_layernorm" : "post_attention_layernorm"),
                  settings.norm},
        mlp_{parameters.scope("mlp"), settings.mlp},
        has_window_{window.has_value()} {
    if (settings.norms_results) {
      after_attention_.emplace(parameters.scope("post_attention_layernorm"), settings.norm);
      after_mlp_.emplace(parameters.scope("post_feedforward_layernorm"), settings.norm);
    }
  }

  bool has_window() const { return has_window_; }

  Tensor operator()(Tensor x, Context& context, const Tensor& rotations) const {
    x = x + normed(after_attention_, attention_(attention_norm_(x), context, rotations));
    return x + normed(after_mlp_, mlp_(mlp_norm_(x)));
  }

 private:
  static SelfAttentionOptions with_window(SelfAttentionOptions options, std::optional<std::int64_t> window) {
    options.attention.window = window;
    return options;
  }

  static Tensor normed(const std::optional<RmsNorm>& norm, const Tensor& x) { return norm ? (*norm)(x) : x; }

  RmsNorm attention_norm_;
  SelfAttention attention_;
  std::optional<RmsNorm> after_attention_;
  RmsNorm mlp_norm_;
  Mlp mlp_;
  std::optional<RmsNorm> after_mlp_;
  bool has_window_;
};

class Decoder final : public Model {
 public:
  Decoder(const Parameters& body, const Parameters& head, const DecoderSettings& settings)
      : sizes_{settings.sizes},
        embedding_{body.scope("embed_tokens"), head, settings.embedding},
        embedding_scale_{settings.embedding_scale},
        rope_{settings.rope},
        window_rope_{settings.window_rope},
        norm_{body.scope("norm"), settings.norm} {
    for (const std::optional<std::int64_t> window : settings.windows) {
      blocks_.emplace_back(body.scope("layers").scope(std::ssize(blocks_)), settings, window);
    }
  }

  ModelSizes sizes() const override { return sizes_; }

  Tensor forward(const Tensor& tokens, Context& context) const override {
    const Tensor rotations = rope_.rotations(context.positions());
    const Tensor window_rotations = window_rope_ ? window_rope_->rotations(context.positions()) : rotations;
    Tensor x = embedding_(tokens);
    if (embedding_scale_) x = x * *embedding_scale_;
    for (const DecoderBlock& block : blocks_) x = block(x, context, block.has_window() ? window_rotations : rotations);
    return norm_(x);
  }

  Tensor head(const Tensor& hidden) const override { return embedding_.logits(hidden); }

 private:
  ModelSizes sizes_;
  TokenEmbedding embedding_;
  std::optional<float> embedding_scale_;
  Rope rope_;
  std::optional<Rope> window_rope_;
  std::vector<DecoderBlock> blocks_;
  RmsNorm norm_;
};

}  // namespace

std::unique_ptr<Model> make_decoder(const Parameters& parameters, const DecoderSettings& settings) {
  return make_decoder(parameters.body("model", "norm.weight"), parameters.scope("lm_head"), settings);
}

std::unique_ptr<Model> make_decoder(const Parameters& body, const Parameters& head, const DecoderSettings& settings) {
  return std::make_unique<Decoder>(body, head, settings);
}

}  // namespace ingot::models
