#pragma once

#include <cstdint>
#include <ingot/ops.hpp>
#include <ingot/parameters.hpp>
#include <optional>
#include <string>

// A layer takes its weights from a scope of Parameters when it is made, under PyTorch's names ("weight" and "bias"),
// and is then immutable: copies share the weights, and any thread may call it.
namespace ingot {

struct LinearOptions {
  std::int64_t in = 0;
  std::int64_t out = 0;
  bool bias = true;
  bool transposed = false;  ///< This and the next are those of MatrixOptions.
  int least_bits = 0;
};

class Linear {
 public:
  Linear(const Parameters& parameters, const LinearOptions& options);

  /// [..., in] to [..., out].
  Tensor operator()(const Tensor& x) const;

 private:
  Tensor weight_;
  Tensor bias_;
  bool transposed_;
  Tensor adapter_in_;  ///< Null without an adapter.
  Tensor adapter_out_;
  float adapter_scale_ = 0;
};

struct EmbeddingOptions {
  std::int64_t rows = 0;
  std::int64_t width = 0;
  std::optional<std::int32_t> padding{};  ///< See `embedding`.
  bool is_vocabulary = false;             ///< Only such a table is quantized.
};

/// A table such as that of positions. A vocabulary that also gives logits belongs in a TokenEmbedding.
class Embedding {
 public:
  Embedding(const Parameters& parameters, const EmbeddingOptions& options);

  /// i32 [...] to [..., width].
  Tensor operator()(const Tensor& ids) const { return embedding(table_, ids, padding_); }

 private:
  Tensor table_;
  std::optional<std::int32_t> padding_;
};

struct TokenEmbeddingOptions {
  std::int64_t vocabulary = 0;
  std::int64_t width = 0;
  bool tied = false;                      ///< One matrix serves both ends, unless the checkpoint has two that differ.
  std::optional<std::int32_t> padding{};  ///< See `embedding`.
};

/// The two ends of a language model: from token ids to hidden states, and from those to logits.
class TokenEmbedding {
 public:
  TokenEmbedding(const Parameters& input, const Parameters& head, const TokenEmbeddingOptions& options);

  Tensor operator()(const Tensor& tokens) const { return embedding(input_, tokens, padding_); }
  Tensor logits(const Tensor& hidden) const { return linear(hidden, head_); }

 private:
  Tensor input_;
  Tensor head_;
  std::optional<std::int32_t> padding_;
};

struct NormOptions {
  std::int64_t width = 0;
  double epsilon = 1e-5;
  bool adds_one = false;  ///< Multiplies by 1 + weight, as Gemma does. A new weight then starts at 0.
};

class LayerNorm {
 public:
  LayerNorm(const Parameters& parameters, const NormOptions& options);

  Tensor operator()(const Tensor& x) const;

 private:
  Tensor weight_;
  Tensor one_;  ///< Null unless it is still to be added.
  Tensor bias_;
  float epsilon_;
};

class RmsNorm {
 public:
  RmsNorm(const Parameters& parameters, const NormOptions& options);

  Tensor operator()(const Tensor& x) const;

 private:
  Tensor weight_;
  Tensor one_;  ///< Null unless it is still to be added.
  float epsilon_;
};

/// The scopes of an Mlp's products. `gate` serves gated activations only.
struct MlpNames {
  std::string up = "up_proj";
  std::string down = "down_proj";
  std::string gate = "gate_proj";
};

struct MlpOptions {
  std::int64_t in = 0;
  std::int64_t hidden = 0;
  std::int64_t out = 0;  ///< 0 means `in`.
  Activation activation = Activation::gelu;
  bool bias = true;
  bool transposed = false;  ///< See MatrixOptions.
  MlpNames names{};
};

/// down(activate(up(x))), or with a gated activation down(activate(gate(x), up(x))).
class Mlp {
 public:
  Mlp(const Parameters& parameters, const MlpOptions& options);

  /// [..., in] to [..., out].
  Tensor operator()(const Tensor& x) const;

 private:
  std::optional<Linear> gate_;
  Linear up_;
  Linear down_;
  Activation activation_;
};

}  // namespace ingot
