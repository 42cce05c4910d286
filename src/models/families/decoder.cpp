#include "models/families/decoder.hpp"

namespace ingot::models {
namespace {

Tensor scaled(const Tensor& x, float factor) { return factor == 1 ? x : x * factor; }

class DecoderBlock {
 public:
  DecoderBlock(const Parameters& parameters, const DecoderSettings& settings, std::int64_t index)
      : layer_{settings.layers[index]},
        is_last_{index + 1 == std::ssize(settings.layers)},
        scale_{settings.residual_scale},
        dropout_{settings.residual_dropout},
        attention_norm_{parameters.scope(settings.names.attention_norm), settings.norm},
        mlp_norm_{parameters.scope(settings.names.mlp_norm), settings.norm} {
    if (layer_.attends) {
      SelfAttentionOptions options = settings.attention;
      options.attention.window = layer_.window;
      attention_.emplace(parameters.scope("self_attn"), options);
    } else {
      mixer_ = settings.make_mixer(parameters);
    }
    mlp_ = settings.make_feed_forward ? settings.make_feed_forward(parameters, index)
                                      : Mlp{parameters.scope(settings.names.mlp), settings.mlp};
    if (settings.norms_results) {
      after_attention_.emplace(parameters.scope("post_attention_layernorm"), settings.norm);
      after_mlp_.emplace(parameters.scope("post_feedforward_layernorm"), settings.norm);
    }
  }

  bool has_window() const { return layer_.window.has_value(); }

  Tensor operator()(Tensor x, Context& context, const Tensor& rotations) const {
    const Tensor normed = attention_norm_(x);
    const Tensor mixed =
        attention_ ? (*attention_)(normed, context, layer_.rotates ? rotations : Tensor{}) : mixer_(normed, context);
    x = x + residual(mixed, after_attention_, context);
    if (is_last_) x = context.needed_rows(x);
    return x + residual(mlp_(mlp_norm_(x)), after_mlp_, context);
  }

 private:
  Tensor residual(const Tensor& result, const std::optional<RmsNorm>& norm, Context& context) const {
    const Tensor term = scaled(norm ? (*norm)(result) : result, scale_);
    return dropout_ > 0 ? context.dropout(term, dropout_) : term;
  }

  LayerSettings layer_;
  bool is_last_;
  float scale_;
  float dropout_;
  RmsNorm attention_norm_;
  std::optional<SelfAttention> attention_;
  Mixer mixer_;
  std::optional<RmsNorm> after_attention_;
  RmsNorm mlp_norm_;
  FeedForward mlp_;
  std::optional<RmsNorm> after_mlp_;
};

class Decoder final : public Model {
 public:
  Decoder(const DecoderScopes& scopes, const DecoderSettings& settings)
      : sizes_{settings.sizes},
        embedding_{scopes.body.scope("embed_tokens"), scopes.head, settings.embedding},
        embedding_scale_{settings.embedding_scale},
        logit_scale_{1 / settings.logit_divisor},
        rope_{settings.rope},
        window_rope_{settings.window_rope},
        norm_{scopes.body.scope(settings.names.last_norm), settings.norm},
        check_training_{settings.check_training} {
    for (std::int64_t index = 0; index < std::ssize(settings.layers); ++index) {
      blocks_.emplace_back(scopes.body.scope("layers").scope(index), settings, index);
    }
  }

  ModelSizes sizes() const override { return sizes_; }

  Tensor forward(const Tensor& tokens, Context& context) const override {
    if (context.training()) check_training_();
    const Tensor rotations = rope_.rotations(context);
    const Tensor window_rotations = window_rope_ ? window_rope_->rotations(context) : rotations;
    Tensor x = scaled(embedding_(tokens), embedding_scale_);
    for (const DecoderBlock& block : blocks_) x = block(x, context, block.has_window() ? window_rotations : rotations);
    return norm_(x);
  }

  Tensor head(const Tensor& hidden) const override { return embedding_.logits(scaled(hidden, logit_scale_)); }

 private:
  ModelSizes sizes_;
  TokenEmbedding embedding_;
  float embedding_scale_;
  float logit_scale_;
  Rope rope_;
  std::optional<Rope> window_rope_;
  std::vector<DecoderBlock> blocks_;
  RmsNorm norm_;
  std::function<void()> check_training_;
};

}  // namespace

DecoderScopes text_part_of(const Parameters& parameters) {
  for (const char* scope :
       {"audio_tower.", "embed_audio.", "embed_vision.", "multi_modal_projector.", "vision_tower.", "visual."}) {
    parameters.skip(scope);
    parameters.scope("model").skip(scope);
  }
  const Parameters body = parameters.scope("model.language_model");
  const Parameters head = parameters.scope("lm_head");
  if (body.contains("norm.weight")) return {body, head};
  // Many published files, and those that transformers saves, still have the names of its older modules.
  for (const char* older : {"language_model.model", "language_model", "model"}) {
    if (!parameters.scope(older).contains("norm.weight")) continue;
    const bool is_head_inside = parameters.contains("language_model.lm_head.weight");
    return {body.stored_as(older), is_head_inside ? head.stored_as("language_model.lm_head") : head};
  }
  return {body, head};
}

std::unique_ptr<Model> make_decoder(const Parameters& parameters, const DecoderSettings& settings) {
  return make_decoder({parameters.body("model", settings.names.last_norm + ".weight"), parameters.scope("lm_head")},
                      settings);
}

std::unique_ptr<Model> make_decoder(const DecoderScopes& scopes, const DecoderSettings& settings) {
  return std::make_unique<Decoder>(scopes, settings);
}

}  // namespace ingot::models
