// BERT and XLM-RoBERTa: encoders with learnt positions and a norm after each residual sum. The head of one that
// classifies sequences gives its scores from the row of the first token; that of any other returns its rows as they
// are.
#include <algorithm>

#include "models/families/families.hpp"

namespace ingot::models {
namespace {

struct EncoderSettings {
  EncoderSettings(const Config& config, bool roberta)
      : is_roberta{roberta},
        norm{config.size("hidden_size", 768), config.number("layer_norm_eps", 1e-12)},
        heads{config.size("num_attention_heads", 12)},
        hidden{config.size("intermediate_size", 3072)},
        activation{read_activation(config, "hidden_act", "gelu", /*gated=*/false)},
        dropout{static_cast<float>(config.number("hidden_dropout_prob", 0.1))},
        attention{.dropout = static_cast<float>(config.number("attention_probs_dropout_prob", 0.1)), .causal = false},
        padding{read_padding(config, roberta ? 1 : 0)} {
    for (const char* key : {"is_decoder", "add_cross_attention"}) {
      if (config.flag(key, false)) config.refuse(key);
    }
    if (config.text("position_embedding_type", "absolute") != "absolute")
      config.refuse("position_embedding_type", "absolute");
    if (norm.width % heads != 0) config.refuse("num_attention_heads", "a divisor of hidden_size");
    if (roberta && !padding) config.refuse("pad_token_id", "a token, after which the positions are counted");
  }

  bool is_roberta;
  NormOptions norm;
  std::int64_t heads;
  std::int64_t hidden;
  Activation activation;
  float dropout;
  AttentionOptions attention;
  std::optional<std::int32_t> padding;
};

class EncoderBlock {
 public:
  EncoderBlock(const Parameters& parameters, const EncoderSettings& settings)
      : settings_{settings},
        query_{parameters.scope("attention.self.query"), {settings.norm.width, settings.norm.width}},
        key_{parameters.scope("attention.self.key"), {settings.norm.width, settings.norm.width}},
        value_{parameters.scope("attention.self.value"), {settings.norm.width, settings.norm.width}},
        output_{parameters.scope("attention.output.dense"), {settings.norm.width, settings.norm.width}},
        attention_norm_{parameters.scope("attention.output.LayerNorm"), settings.norm},
        mlp_{parameters,
             {.in = settings.norm.width,
              .hidden = settings.hidden,
              .activation = settings.activation,
              .names = {"intermediate.dense", "output.dense"}}},
        mlp_norm_{parameters.scope("output.LayerNorm"), settings.norm} {}

  Tensor operator()(Tensor x, Context& context) const {
    const Shape heads{x.shape()[0], settings_.heads, x.shape()[1] / settings_.heads};
    const Tensor mixed = context.attend(reshape(query_(x), heads), reshape(key_(x), heads), reshape(value_(x), heads),
                                        settings_.attention);
    x = attention_norm_(x + context.dropout(output_(reshape(mixed, x.shape())), settings_.dropout));
    return mlp_norm_(x + context.dropout(mlp_(x), settings_.dropout));
  }

 private:
  EncoderSettings settings_;
  Linear query_;
  Linear key_;
  Linear value_;
  Linear output_;
  LayerNorm attention_norm_;
  Mlp mlp_;
  LayerNorm mlp_norm_;
};

class Encoder final : public Model {
 public:
  Encoder(const Parameters& parameters, const Parameters& body, const Config& config, const EncoderSettings& settings)
      : dropout_{settings.dropout},
        first_position_{settings.is_roberta ? settings.padding.value_or(0) + 1 : 0},
        sizes_{config.size("vocab_size", 30522), config.size("max_position_embeddings", 512) - first_position_},
        has_types_{config.size("type_vocab_size", 2) > 1},
        words_{body.scope("embeddings.word_embeddings"),
               {sizes_.vocabulary, settings.norm.width, settings.padding, /*is_vocabulary=*/true}},
        positions_{body.scope("embeddings.position_embeddings"),
                   {sizes_.context + first_position_, settings.norm.width}},
        types_{body.scope("embeddings.token_type_embeddings"),
               {config.size("type_vocab_size", 2), settings.norm.width}},
        norm_{body.scope("embeddings.LayerNorm"), settings.norm} {
    for (std::int64_t i = 0; i < config.size("num_hidden_layers", 12); ++i) {
      blocks_.emplace_back(body.scope("encoder.layer").scope(i), settings);
    }
    body.skip("embeddings.token_type_ids");
    if (!classifies(config)) {
      body.skip("pooler.");
      for (const char* head : {"cls.", "lm_head."}) parameters.skip(head);
      return;
    }
    const LinearOptions square{.in = settings.norm.width, .out = settings.norm.width, .least_bits = 16};
    const std::int64_t named = std::ssize(config.section("id2label").keys());
    const LinearOptions scores{
        .in = square.in, .out = config.size("num_labels", named > 0 ? named : 2), .least_bits = 16};
    if (settings.is_roberta) body.skip("pooler.");
    head_.emplace_back(settings.is_roberta ? parameters.scope("classifier.dense") : body.scope("pooler.dense"), square);
    head_.emplace_back(parameters.scope(settings.is_roberta ? "classifier.out_proj" : "classifier"), scores);
  }

  ModelSizes sizes() const override { return sizes_; }

  Tensor forward(const Tensor& tokens, Context& context) const override {
    const Tensor shifted = convert(context.positions(), ElementType::f32) + static_cast<float>(first_position_);
    const Tensor types = has_types_ ? context.token_types() : Tensor::zeros({1}, ElementType::i32);
    Tensor x = words_(tokens) + types_(types) + positions_(convert(shifted, ElementType::i32));
    x = context.dropout(norm_(x), dropout_);
    for (const EncoderBlock& block : blocks_) x = block(x, context);
    return x;
  }

  Tensor head(const Tensor& hidden) const override { return head_.empty() ? hidden : head_[1](tanh(head_[0](hidden))); }

 private:
  float dropout_;
  std::int64_t first_position_;
  ModelSizes sizes_;
  bool has_types_;
  Embedding words_;
  Embedding positions_;
  Embedding types_;
  LayerNorm norm_;
  std::vector<EncoderBlock> blocks_;
  std::vector<Linear> head_;
};

}  // namespace

bool classifies(const Config& config) {
  return std::ranges::any_of(config.texts("architectures"),
                             [](const std::string& name) { return name.ends_with("ForSequenceClassification"); });
}

std::unique_ptr<Model> make_bert(const Config& config, const Parameters& parameters) {
  const bool is_roberta = config.text("model_type") != "bert";
  const Parameters named = parameters.scope(is_roberta ? "roberta" : "bert");
  const bool has_scope = classifies(config) || named.contains("embeddings.word_embeddings.weight");
  return std::make_unique<Encoder>(parameters, has_scope ? named : parameters, config,
                                   EncoderSettings{config, is_roberta});
}

}  // namespace ingot::models
