#pragma once

#include <cstdint>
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

/// Chooses tokens on the host. The same seed and logits give the same tokens. Only the first call allocates, unless
/// `top_h` or `typical_p` is set.
class Sampler {
 public:
  /// Throws Error (invalid_argument), naming the option, for one outside its range.
  explicit Sampler(const SamplerOptions& options = {});

  /// A logit of minus infinity masks its token. `history` is the tokens so far, for the repetition penalty.
  /// Throws Error (invalid_argument) if every token is masked or a logit is NaN or plus infinity.
  TokenId sample(std::span<const float> logits, std::span<const TokenId> history = {});

 private:
  std::span<const float> penalized(std::span<const float> logits, std::span<const TokenId> history);
  std::span<const float> within_top_h(std::span<const float> logits);
  float lowest_kept(std::span<const float> logits, float maximum);
  double weight(float logit, float maximum) const;

  SamplerOptions options_;
  std::mt19937_64 random_;
  std::vector<float> penalized_;
  std::vector<float> scratch_;
};

}  // namespace ingot
