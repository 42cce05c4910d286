// A model with each kind of state that a layer can have: a convolution's tail and a recurrent matrix in one layer, and
// keys and values in the next. It declares them only by what it asks of the Context.
#pragma once

#include <ingot/model.hpp>
#include <memory>
#include <optional>

namespace hybrid {

using ingot::Tensor;

/// Gated DeltaNet: a short convolution mixes neighbouring tokens, and then each head updates its matrix.
class DeltaLayer {
 public:
  DeltaLayer(const ingot::Parameters& parameters, std::int64_t width, std::int64_t heads)
      : heads_{heads},
        in_{parameters.scope("in"), {.in = width, .out = 3 * width}},
        taps_{parameters.tensor("taps", {3 * width, 4}, {.deviation = 0.5})},
        decay_{parameters.scope("decay"), {.in = width, .out = heads}},
        rate_{parameters.scope("rate"), {.in = width, .out = heads}},
        out_{parameters.scope("out"), {.in = width, .out = width}} {}

  Tensor operator()(const Tensor& x, ingot::Context& context) const {
    const std::int64_t tokens = x.shape()[0];
    const std::int64_t width = x.shape()[1];
    const Tensor mixed = activate(context.convolve(in_(x), taps_), ingot::Activation::silu);
    const auto part = [&](std::int64_t index) {
      return reshape(slice(mixed, 1, index * width, (index + 1) * width), {tokens, heads_, width / heads_});
    };
    const Tensor recalled = context.recur({.queries = with_unit_length(part(0)),
                                           .keys = with_unit_length(part(1)),
                                           .values = part(2),
                                           .decays = sigmoid(decay_(x) + 3.0F),
                                           .rates = sigmoid(rate_(x))});
    return out_(reshape(recalled, x.shape()));
  }

 private:
  static Tensor with_unit_length(const Tensor& x) {
    return x / reshape(sqrt(sum(x * x, -1) + 1e-6F), x.shape().with(-1, 1));
  }

  std::int64_t heads_;
  ingot::Linear in_;
  Tensor taps_;
  ingot::Linear decay_;
  ingot::Linear rate_;
  ingot::Linear out_;
};

class Model final : public ingot::Model {
 public:
  Model(const ingot::Config& config, const ingot::Parameters& parameters)
      : sizes_{.vocabulary = config.size("vocab_size"), .context = config.size("max_position_embeddings")},
        width_{config.size("hidden_size")},
        heads_{config.size("num_attention_heads")},
        embedding_{parameters.scope("embedding"), parameters.scope("head"), {sizes_.vocabulary, width_, /*tied=*/true}},
        delta_norm_{parameters.scope("delta_norm"), {.width = width_}},
        delta_{parameters.scope("delta"), width_, heads_},
        attention_norm_{parameters.scope("attention_norm"), {.width = width_}},
        attention_{parameters.scope("attention"),
                   {.width = width_, .heads = heads_, .attention = {.window = window_in(config)}}},
        norm_{parameters.scope("norm"), {.width = width_}} {}

  ingot::ModelSizes sizes() const override { return sizes_; }

  Tensor forward(const Tensor& tokens, ingot::Context& context) const override {
    Tensor x = embedding_(tokens);
    x = x + delta_(delta_norm_(x), context);
    return norm_(x + attention_(attention_norm_(x), context));
  }

  Tensor head(const Tensor& hidden) const override { return embedding_.logits(hidden); }

 private:
  static std::optional<std::int64_t> window_in(const ingot::Config& config) {
    return config.contains("sliding_window") ? std::optional{config.size("sliding_window")} : std::nullopt;
  }

  ingot::ModelSizes sizes_;
  std::int64_t width_;
  std::int64_t heads_;
  ingot::TokenEmbedding embedding_;
  ingot::RmsNorm delta_norm_;
  DeltaLayer delta_;
  ingot::RmsNorm attention_norm_;
  ingot::SelfAttention attention_;
  ingot::RmsNorm norm_;
};

inline void register_family() {
  ingot::register_model("hybrid", [](const ingot::Config& config, const ingot::Parameters& parameters) {
    return std::make_unique<Model>(config, parameters);
  });
}

}  // namespace hybrid
