#pragma once

#include <cstdint>
#include <ingot/tokenizer.hpp>
#include <random>
#include <span>
#include <vector>

namespace ingot {

/// The steps apply in this order, as in transformers. Tokens that tie at a cut are all kept.
struct SamplerOptions {
  double repetition_penalty = 1;  ///< Divides the positive, and multiplies the negative, logits of tokens seen before.
  double temperature = 1;         ///< 0 takes the likeliest token.
  std::int64_t top_k = 0;         ///< Keeps this many of the likeliest tokens; 0 keeps all.
  double top_p = 1;               ///< Keeps the fewest of the likeliest whose probabilities add up to this.
  double min_p = 0;               ///< Keeps those that are at least this share as likely as the likeliest.
  std::uint64_t seed = 0;
};

/// Chooses tokens on the host. The same seed and logits give the same tokens. Only the first call allocates.
class Sampler {
 public:
  /// Throws Error (invalid_argument), naming the option, for one outside its range.
  explicit Sampler(const SamplerOptions& options = {});

  /// A logit of minus infinity masks its token. `history` is the tokens so far, for the repetition penalty.
  /// Throws Error (invalid_argument) if every token is masked or a logit is NaN or plus infinity.
  TokenId sample(std::span<const float> logits, std::span<const TokenId> history = {});

 private:
  std::span<const float> penalized(std::span<const float> logits, std::span<const TokenId> history);
  float lowest_kept(std::span<const float> logits, float maximum);
  double weight(float logit, float maximum) const;

  SamplerOptions options_;
  std::mt19937_64 random_;
  std::vector<float> penalized_;
  std::vector<float> scratch_;
};

}  // namespace ingot
