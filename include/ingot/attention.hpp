#pragma once

#include <cstdint>
#include <ingot/layers.hpp>
#include <ingot/ops.hpp>
#include <ingot/recurrent.hpp>
#include <optional>
#include <string>
#include <vector>

namespace ingot {

/// What one pass through a model knows beyond its tokens, and what each layer remembers of the tokens before.
/// A layer declares that state by calling `attend`, `convolve` or `recur`, so a model must make the same calls in the
/// same order in every pass. Valid during the pass only.
class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// i32 [tokens]: where each token stands in its sequence.
  const Tensor& positions() const noexcept;

  /// i32 [tokens]: 1 for the tokens of the second text of a pair, which only encoders tell apart, and otherwise 0.
  Tensor token_types() const;

  /// f32 [tokens]: 1 where the token's sequence has more than so many tokens in all, and otherwise 0. A sequence that
  /// grows past that number is read again, so a model may name only one.
  Tensor is_longer_than(std::int64_t tokens);

  /// How many sequences of one length the tokens are. Outside a TrainableModel it is 1, though they may be the
  /// newest of many sequences.
  std::int64_t sequences() const noexcept;

  /// Whether the pass is a step of training.
  bool training() const noexcept;

  /// `ingot::dropout` of [tokens, ...] in a step of training, with other choices at each call; otherwise x itself.
  Tensor dropout(const Tensor& x, float rate);

  /// `ingot::attention` of each token over its sequence so far. A call with a window keeps little more than that, and
  /// one with the very keys, values and window of an earlier call shares its cache. A step of training applies
  /// `options.dropout`, with other choices at each call. A model whose attention is not causal is an encoder.
  Tensor attend(const Tensor& queries, const Tensor& keys, const Tensor& values, const AttentionOptions& options = {});

  /// `causal_convolution` of x [tokens, channels] along each token's sequence, whose latest inputs it keeps.
  Tensor convolve(const Tensor& x, const Tensor& weight);

  /// `gated_delta_rule` along each token's sequence, whose matrices it keeps. The operands start with [tokens, heads].
  Tensor recur(const DeltaRuleOperands& operands);

  /// Of x [tokens, width], at least the rows whose logits are wanted: in a prompt that may be only the last. `forward`
  /// may call it once, after its last call that looks at other tokens, and then returns a row for each of these.
  Tensor needed_rows(const Tensor& x);

 private:
  friend struct detail::Access;
  struct State;

  explicit Context(State& state) noexcept : state_{&state} {}

  State* state_;
};

/// Later releases may add more.
enum class RopeScaling {
  none,
  linear,    ///< Divides every frequency by the factor.
  llama3,    ///< Divides the low frequencies by it, keeps the high ones, and blends those between.
  yarn,      ///< The same with another blend, and with larger queries and keys.
  longrope,  ///< Divides each frequency by a number of its own, which differs for sequences past the original context.
};

struct RopeOptions {
  std::int64_t head_size = 0;  ///< Even. Of the part of a head that is rotated.
  double theta = 10000;
  RopeScaling scaling = RopeScaling::none;
  double factor = 1;
  // For llama3 and yarn: a frequency is low, or high, if it turns fewer, or more, than this often in the original
  // context.
  double low_frequency_factor = 1;
  double high_frequency_factor = 4;
  std::int64_t original_context = 8192;
  bool truncates = true;                 ///< Whether YaRN's blend starts and ends at whole frequencies.
  std::vector<double> short_divisors{};  ///< This and the next are LongRoPE's, one for each frequency.
  std::vector<double> long_divisors{};
  /// What the rotations are multiplied by. By default that follows from the factor for yarn and longrope, or else is 1.
  std::optional<double> amplitude{};
  double proportion = 1;  ///< Of the frequencies, from the highest on, that are not 0.
};

/// Rotary position embedding.
class Rope {
 public:
  explicit Rope(const RopeOptions& options, Device device = Device::current());

  /// What `ingot::rope` takes for the tokens of a pass. One result serves all layers.
  Tensor rotations(Context& context) const;

  /// The same for i32 positions. LongRoPE needs more than those, and throws Error (unsupported).
  Tensor rotations(const Tensor& positions) const;

 private:
  Tensor rotations(const Tensor& positions, const Tensor& frequencies) const;

  Tensor frequencies_;
  Tensor long_frequencies_;  ///< Null except for LongRoPE.
  std::int64_t original_context_;
  float amplitude_;
};

/// The scopes of a SelfAttention's parts.
struct SelfAttentionNames {
  std::string output = "o_proj";
  std::string query_norm = "q_norm";
  std::string key_norm = "k_norm";
};

/// Queries grow with their position: by 1 + beta * log(1 + floor(position / period)).
struct QueryGrowth {
  double beta = 0;
  std::int64_t period = 1;
};

struct SelfAttentionOptions {
  std::int64_t width = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;   ///< Divides `heads`; 0 means `heads`.
  std::int64_t head_size = 0;  ///< 0 means width / heads.
  bool bias = false;
  AttentionOptions attention{};
  std::optional<bool> output_bias{};       ///< As `bias` by default.
  std::optional<NormOptions> head_norm{};  ///< Of the RmsNorms q_norm and k_norm, which take each head before RoPE.
  bool joined = false;  ///< One product, qkv_proj, gives the queries, then the keys, then the values.
  bool gated = false;   ///< Each head of the queries is followed by a gate, whose sigmoid multiplies its result.
  bool sinks = false;   ///< It has the parameter "sinks": see AttentionOptions.
  std::optional<QueryGrowth> query_growth{};
  SelfAttentionNames names{};
};

/// Grouped-query attention with its four products, in the scopes q_proj, k_proj, v_proj and o_proj.
class SelfAttention {
 public:
  SelfAttention(const Parameters& parameters, const SelfAttentionOptions& options);

  /// [tokens, width] to the same. Queries and keys are rotated unless `rotations` is null.
  Tensor operator()(const Tensor& x, Context& context, const Tensor& rotations = {}) const;

 private:
  /// The queries with their gates, the keys and the values.
  std::vector<Tensor> project(const Tensor& x) const;

  SelfAttentionOptions options_;
  std::vector<Linear> inputs_;
  Linear output_;
  std::optional<RmsNorm> query_norm_;
  std::optional<RmsNorm> key_norm_;
};

}  // namespace ingot
