#pragma once

#include <cstdint>
#include <ingot/tensor.hpp>
#include <ingot/tokenizer.hpp>
#include <optional>
#include <random>
#include <span>
#include <vector>

namespace ingot {

/// The steps apply in this order, as in transformers, but `top_h` comes before `top_k`. Tokens that tie at a cut are
/// all kept.
struct SamplerOptions {
  double repetition_penalty = 1;  ///< Divides the positive, and multiplies the negative, logits of tokens seen before.
  double temperature = 1;         ///< 0 takes the likeliest token.
  std::int64_t top_k = 0;         ///< Keeps this many of the likeliest tokens; 0 keeps all.
  double top_p = 1;               ///< Keeps the fewest of the likeliest whose probabilities add up to this.
  double min_p = 0;               ///< Keeps those that are at least this share as likely as the likeliest.
  std::uint64_t seed = 0;
  /// Of the 100 likeliest, keeps the first ones that hold no more than this share of their entropy.
  std::optional<double> top_h{};
  /// Keeps the fewest tokens whose probabilities add up to this, taking first those whose surprise is nearest the mean.
  double typical_p = 1;
  double epsilon_cutoff = 0;  ///< Keeps the likeliest, and those with at least this probability.
  double eta_cutoff = 0;      ///< The same, with a cutoff that falls as the entropy rises.
};

/// The most likely tokens that can be reported beside a chosen one.
inline constexpr std::int64_t max_top_logprobs = 20;

/// The natural logarithm of a token's probability, by the model's own logits: before any penalty, bias, mask or cut,
/// and at a temperature of 1.
struct TokenLogprob {
  TokenId token = 0;
  float logprob = 0;

  bool operator==(const TokenLogprob&) const = default;
};

struct ScoredToken {
  TokenId token = 0;
  float logprob = 0;
  std::vector<TokenLogprob> top{};  ///< The likeliest first. Of two that tie, the lower id comes first.

  bool operator==(const ScoredToken&) const = default;
};

/// What happens to one token's logit before it is sampled.
struct LogitChange {
  TokenId token = 0;
  bool is_repeated = false;  ///< The repetition penalty applies.
  float bias = 0;            ///< Added after that.
};

/// How one row of logits is sampled.
struct SampleRow {
  SamplerOptions options{};                ///< Its seed is not used.
  std::uint32_t random = 0;                ///< Where the draw falls among the tokens, in units of 2^-32.
  std::span<const LogitChange> changes{};  ///< In rising order of their tokens.
  /// Empty, or a bit for each token, from the lowest of the first word on. A token whose bit is 0 is not chosen.
  std::span<const std::uint32_t> mask{};
  std::optional<std::int64_t> logprobs{};  ///< Scores the token, and this many of the likeliest.
  std::optional<TokenId> given{};          ///< Takes the place of a choice, so that it can be scored.
};

/// Chooses a token from each row of f32 logits [rows, vocabulary], on their device, and waits for the stream. A logit
/// of minus infinity masks its token. Throws Error: invalid_argument for a wrong setting, or if every token of a row is
/// masked or a logit is NaN or plus infinity; unsupported on a GPU for `top_h`, `typical_p` and the two cutoffs.
std::vector<ScoredToken> sample(const Tensor& logits, std::span<const SampleRow> rows);

/// `sample` for one row on the host, with the random numbers that `generate` takes from the same seed. Only the
/// first call allocates, unless `top_h` or `typical_p` is set.
class Sampler {
 public:
  /// Throws Error (invalid_argument), naming the option, for one outside its range.
  explicit Sampler(const SamplerOptions& options = {});

  /// `history` is the tokens so far, for the repetition penalty. Throws as `ingot::sample` does.
  TokenId sample(std::span<const float> logits, std::span<const TokenId> history = {});

 private:
  SamplerOptions options_;
  std::mt19937_64 random_;
  std::vector<bool> is_seen_;
  std::vector<LogitChange> changes_;
  std::vector<std::int32_t> lists_;
  std::vector<float> scratch_;
};

}  // namespace ingot
