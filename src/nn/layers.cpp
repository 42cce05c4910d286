#include <algorithm>
#include <ingot/layers.hpp>
#include <tuple>
#include <utility>

#include "nn/adapter_stacks.hpp"
#include "nn/initial_values.hpp"
#include "nn/stored_parameters.hpp"
#include "ops/matmul.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

constexpr Initial embedding_values{.deviation = 0.02};

/// With the bits of the layers, a vocabulary costs a model as much as all of those do. So it gets one more.
MatrixOptions vocabulary_table(const Parameters& parameters) {
  const int bits = tensor::quantized_bits(nn::options_of(parameters).frozen.value_or(Weights::f32)).value_or(0);
  return {.initial = embedding_values, .least_bits = std::min(bits + 1, 8)};
}

/// Other tables are small and never multiplied.
constexpr MatrixOptions lookup_table{.initial = embedding_values, .least_bits = 16};

Linear mlp_part(const Parameters& parameters, const MlpOptions& options, std::int64_t in, std::int64_t out) {
  return {parameters, {.in = in, .out = out, .bias = options.bias, .transposed = options.transposed}};
}

/// The first BERT's files have TensorFlow's names for the parameters of a norm.
std::string_view stored_name(const Parameters& parameters, std::string_view name, std::string_view older) {
  return parameters.contains(older) ? older : name;
}

/// A norm's weight, and what each pass adds to it. A frozen weight gets that at once.
std::pair<Tensor, Tensor> norm_weight(const Parameters& parameters, const NormOptions& options) {
  const Tensor weight = parameters.tensor(stored_name(parameters, "weight", "gamma"), {options.width},
                                          {.mean = options.adds_one ? 0.0 : 1.0});
  if (!options.adds_one) return {weight, {}};
  const Tensor one = Tensor::scalar(1, weight.device());
  return weight.name().empty() ? std::pair{weight + one, Tensor{}} : std::pair{weight, one};
}

}  // namespace

Linear::Linear(const Parameters& parameters, const LinearOptions& options)
    : weight_{parameters.matrix("weight", options.out, options.in,
                                {.transposed = options.transposed, .least_bits = options.least_bits})},
      bias_{options.bias ? parameters.tensor("bias", {options.out}, nn::linear_values(options.in)) : Tensor{}},
      transposed_{options.transposed && !weight_.is_packed()} {
  const nn::Adapter adapter = nn::adapter_for(parameters, options);
  adapter_in_ = adapter.in;
  adapter_out_ = adapter.out;
  adapter_scale_ = adapter.scale;
}

Tensor Linear::operator()(const Tensor& x) const {
  Tensor y = transposed_
                 ? ops::multiply_matrices("linear", {.precision = ops::precision_of(x, weight_)}, x, weight_, bias_)
                 : linear(x, weight_, bias_);
  if (!adapter_in_) return y;
  if (adapter_in_.shape().rank() == 3) return nn::RowAdapters::apply({adapter_in_, adapter_out_}, x, y);
  return y + linear(linear(x, adapter_in_) * adapter_scale_, adapter_out_);
}

Embedding::Embedding(const Parameters& parameters, const EmbeddingOptions& options)
    : table_{parameters.matrix("weight", options.rows, options.width,
                               options.is_vocabulary ? vocabulary_table(parameters) : lookup_table)},
      padding_{options.padding} {}

TokenEmbedding::TokenEmbedding(const Parameters& input, const Parameters& head, const TokenEmbeddingOptions& options)
    : padding_{options.padding} {
  const auto table = [&options](const Parameters& scope) {
    return scope.matrix("weight", options.vocabulary, options.width, vocabulary_table(scope));
  };
  const bool has_head = head.contains("weight");
  input_ = table(options.tied && has_head && !input.contains("weight") ? head : input);
  const bool is_shared =
      !nn::options_of(head).needs_head || (options.tied && (!has_head || nn::is_copy("weight", head, input)));
  head_ = is_shared ? input_ : table(head);
  if (is_shared) head.skip("weight");
}

LayerNorm::LayerNorm(const Parameters& parameters, const NormOptions& options)
    : bias_{parameters.tensor(stored_name(parameters, "bias", "beta"), {options.width})},
      epsilon_{static_cast<float>(options.epsilon)} {
  std::tie(weight_, one_) = norm_weight(parameters, options);
}

Tensor LayerNorm::operator()(const Tensor& x) const {
  return layer_norm(x, one_ ? weight_ + one_ : weight_, bias_, epsilon_);
}

RmsNorm::RmsNorm(const Parameters& parameters, const NormOptions& options)
    : epsilon_{static_cast<float>(options.epsilon)} {
  std::tie(weight_, one_) = norm_weight(parameters, options);
}

Tensor RmsNorm::operator()(const Tensor& x) const { return rms_norm(x, one_ ? weight_ + one_ : weight_, epsilon_); }

Mlp::Mlp(const Parameters& parameters, const MlpOptions& options)
    : up_{mlp_part(parameters.scope(options.names.up), options, options.in, options.hidden)},
      down_{mlp_part(parameters.scope(options.names.down), options, options.hidden,
                     options.out == 0 ? options.in : options.out)},
      activation_{options.activation} {
  if (is_gated(activation_))
    gate_ = mlp_part(parameters.scope(options.names.gate), options, options.in, options.hidden);
}

Tensor Mlp::operator()(const Tensor& x) const {
  const Tensor up = up_(x);
  return down_(gate_ ? activate((*gate_)(x), up, activation_) : activate(up, activation_));
}

}  // namespace ingot
