#include <algorithm>
#include <cmath>
#include <functional>
#include <ingot/sampler.hpp>
#include <limits>

#include "base/fail.hpp"
#include "models/entropy_cuts.hpp"
#include "models/sampling_checks.hpp"

namespace ingot {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

TokenId likeliest(std::span<const float> logits) {
  float maximum = -infinity;
  std::size_t best = 0;
  for (std::size_t token = 0; token < logits.size(); ++token) {
    if (logits[token] <= maximum) continue;
    maximum = logits[token];
    best = token;
    if (!std::isfinite(maximum)) break;
  }
  models::check_likeliest(static_cast<TokenId>(best), maximum);
  return static_cast<TokenId>(best);
}

}  // namespace

void models::check_options(const SamplerOptions& options) {
  require(options.repetition_penalty > 0 && std::isfinite(options.repetition_penalty),
          "repetition_penalty is {}, but must be positive", options.repetition_penalty);
  require(options.temperature >= 0 && std::isfinite(options.temperature), "temperature is {}, but must be 0 or more",
          options.temperature);
  require(options.top_k >= 0, "top_k is {}, but must be 0 or more", options.top_k);
  require(options.top_p >= 0 && options.top_p <= 1, "top_p is {}, but must be from 0 to 1", options.top_p);
  require(options.min_p >= 0 && options.min_p <= 1, "min_p is {}, but must be from 0 to 1", options.min_p);
  for (const auto& [name, share] : {std::pair{"top_h", options.top_h.value_or(1)}, {"typical_p", options.typical_p}}) {
    require(share > 0 && share <= 1, "{} is {}, but must be above 0 and at most 1", name, share);
  }
  for (const auto& [name, cutoff] :
       {std::pair{"epsilon_cutoff", options.epsilon_cutoff}, {"eta_cutoff", options.eta_cutoff}}) {
    require(cutoff >= 0 && cutoff < 1, "{} is {}, but must be 0 or more and below 1", name, cutoff);
  }
}

void models::check_history(std::span<const TokenId> history, std::int64_t vocabulary) {
  for (const TokenId token : history) {
    require(token >= 0 && token < vocabulary, "sample: the history has token {}, but there are {} logits", token,
            vocabulary);
  }
}

void models::check_likeliest(TokenId token, float logit) {
  require(logit < infinity, "sample: the logit of token {} is {}; the weights may be damaged", token, logit);
  require(logit > -infinity, "sample: every token is masked");
}

Sampler::Sampler(const SamplerOptions& options) : options_{options}, random_{options.seed} {
  models::check_options(options);
}

TokenId Sampler::sample(std::span<const float> logits, std::span<const TokenId> history) {
  logits = penalized(logits, history);
  const TokenId best = likeliest(logits);
  if (options_.temperature == 0) return best;

  const float maximum = logits[best];
  if (options_.top_h) logits = within_top_h(logits);
  const float lowest = lowest_kept(logits, maximum);
  scratch_.resize(logits.size());
  for (std::size_t token = 0; token < logits.size(); ++token) {
    scratch_[token] = logits[token] < lowest ? 0 : static_cast<float>(weight(logits[token], maximum));
  }
  if (options_.typical_p < 1) models::keep_typical(scratch_, options_.typical_p);
  if (options_.epsilon_cutoff > 0) models::keep_above(scratch_, options_.epsilon_cutoff);
  if (const double eta = options_.eta_cutoff; eta > 0) {
    models::keep_above(scratch_, std::min(eta, std::sqrt(eta) * std::exp(-models::entropy_of(scratch_))));
  }
  const double total = models::total_of(scratch_);
  // The standard distributions differ between libraries, so the draw is made from the bits.
  double remaining = static_cast<double>(random_() >> 11) * 0x1p-53 * total;
  for (std::size_t token = 0; token < logits.size(); ++token) {
    remaining -= scratch_[token];
    if (remaining < 0) return static_cast<TokenId>(token);
  }
  return best;
}

std::span<const float> Sampler::penalized(std::span<const float> logits, std::span<const TokenId> history) {
  if (options_.repetition_penalty == 1) return logits;
  const auto penalty = static_cast<float>(options_.repetition_penalty);
  models::check_history(history, std::ssize(logits));
  penalized_.assign(logits.begin(), logits.end());
  for (const TokenId token : history) {
    penalized_[token] = logits[token] < 0 ? logits[token] * penalty : logits[token] / penalty;
  }
  return penalized_;
}

std::span<const float> Sampler::within_top_h(std::span<const float> logits) {
  constexpr std::size_t candidates = 100;
  scratch_.resize(std::min(candidates, logits.size()));
  std::ranges::partial_sort_copy(logits, scratch_, std::greater{});
  const std::vector<float> sorted = scratch_;
  for (float& entry : scratch_) entry = static_cast<float>(weight(entry, sorted.front()));
  const float lowest = sorted[models::count_within_entropy(scratch_, options_.top_h.value_or(1)) - 1];
  penalized_.resize(logits.size());  // It may be `logits` already.
  std::ranges::transform(logits, penalized_.begin(),
                         [lowest](float logit) { return logit < lowest ? -infinity : logit; });
  return penalized_;
}

float Sampler::lowest_kept(std::span<const float> logits, float maximum) {
  const auto above_min_p = static_cast<float>(maximum + options_.temperature * std::log(options_.min_p));
  const bool has_top_k = options_.top_k > 0 && options_.top_k < std::ssize(logits);
  if (!has_top_k && options_.top_p == 1) return above_min_p;

  scratch_.assign(logits.begin(), logits.end());
  float lowest = -infinity;
  if (has_top_k) {
    std::ranges::nth_element(scratch_, scratch_.begin() + (options_.top_k - 1), std::greater{});
    lowest = scratch_[options_.top_k - 1];
    std::erase_if(scratch_, [lowest](float logit) { return logit < lowest; });
  }
  if (options_.top_p < 1) {
    double wanted = 0;
    for (const float logit : scratch_) wanted += options_.top_p * weight(logit, maximum);
    // A heap yields the likeliest tokens one by one, and a few of them usually make up the share.
    std::ranges::make_heap(scratch_);
    do {
      std::ranges::pop_heap(scratch_);
      lowest = scratch_.back();
      scratch_.pop_back();
      wanted -= weight(lowest, maximum);
    } while (wanted > 0 && !scratch_.empty());
  }
  return std::max(lowest, above_min_p);
}

double Sampler::weight(float logit, float maximum) const {
  return std::exp((static_cast<double>(logit) - maximum) / options_.temperature);
}

}  // namespace ingot
