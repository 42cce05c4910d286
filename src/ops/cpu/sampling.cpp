// Sampling without sorting the vocabulary. A score is a logit after its change and the mask, and a weight is a
// probability over that of the likeliest token.
#include "ops/cpu/sampling.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "ops/cpu/entropy_cuts.hpp"
#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "tensor/state.hpp"

namespace ingot::cpu {
namespace {

constexpr float masked_score = -std::numeric_limits<float>::infinity();

std::span<const float> scores_of(const SampleSettings& row, const std::int32_t* lists, std::span<const float> logits,
                                 std::span<float> scores) {
  if (row.changes == 0 && row.mask < 0) return logits;
  std::ranges::copy(logits, scores.begin());
  for (std::int64_t i = 0; i < row.changes; ++i) {
    const std::int32_t* change = lists + row.first_change + i * INGOT_CHANGE_WORDS;
    const auto penalty = std::bit_cast<float>(change[1]);
    float& score = scores[change[0]];
    score = (score < 0 ? score * penalty : score / penalty) + std::bit_cast<float>(change[2]);
  }
  for (std::size_t token = 0; row.mask >= 0 && token < scores.size(); ++token) {
    const auto bits = static_cast<std::uint32_t>(lists[row.mask + token / 32]);
    scores[token] = (bits >> token % 32 & 1U) != 0 ? scores[token] : masked_score;
  }
  return scores;
}

/// Fills `greatest` with as many of the greatest scores, as a heap whose first is the least of them.
void find_greatest(std::span<const float> scores, std::span<float> greatest) {
  std::ranges::copy(scores.first(greatest.size()), greatest.begin());
  std::ranges::make_heap(greatest, std::greater{});
  float least = greatest.front();
  for (const float score : scores.subspan(greatest.size())) {
    if (score <= least) continue;
    std::ranges::pop_heap(greatest, std::greater{});
    greatest.back() = score;
    std::ranges::push_heap(greatest, std::greater{});
    least = greatest.front();
  }
}

void weigh(std::span<float> scores, float maximum, float coldness) {
  for (float& score : scores) score = (score - maximum) * coldness;
  kernels().training.exponentiate(scores, 0, 1, scores.data());
}

/// The least score that top_h and top_k keep.
float lowest_score(const SampleSettings& row, std::span<const float> scores, std::span<float> spare) {
  float lowest = std::numeric_limits<float>::lowest();
  if (row.top_k > 0) {
    find_greatest(scores, spare.first(row.top_k));
    lowest = std::max(lowest, spare.front());
  }
  if (row.top_h > 0) {
    std::array<float, 100> candidates{};
    const std::span sorted = std::span{candidates}.first(std::min(candidates.size(), scores.size()));
    std::ranges::partial_sort_copy(scores, sorted, std::greater{});
    const std::span weights = spare.first(sorted.size());
    std::ranges::copy(sorted, weights.begin());
    weigh(weights, sorted.front(), row.coldness);
    lowest = std::max(lowest, sorted[count_within_entropy(weights, row.top_h) - 1]);
  }
  return lowest;
}

/// The least weight that top_p keeps. A heap yields the likeliest tokens one by one, and it leaves out those that
/// could not make up the rest even if all were so heavy.
float lowest_weight(std::span<const float> weights, double top_p, std::span<float> spare) {
  const double total = total_of(weights);
  const auto negligible = static_cast<float>((1 - top_p) * total / 2 / static_cast<double>(weights.size()));
  auto end = std::ranges::copy_if(weights, spare.begin(), [=](float weight) { return weight >= negligible; }).out;
  std::make_heap(spare.begin(), end);
  double wanted = top_p * total;
  do {
    std::pop_heap(spare.begin(), end--);
    wanted -= *end;
  } while (wanted > 0 && end != spare.begin());
  return *end;
}

void cut_weights(const SampleSettings& row, std::span<float> weights, std::span<float> spare) {
  const float lowest = std::max(row.min_p, row.top_p < 1 ? lowest_weight(weights, row.top_p, spare) : 0);
  for (float& weight : weights) weight = weight < lowest ? 0 : weight;
  if (row.typical_p < 1) keep_typical(weights, row.typical_p);
  if (row.epsilon_cutoff > 0) keep_above(weights, row.epsilon_cutoff);
  if (const double eta = row.eta_cutoff; eta > 0) {
    keep_above(weights, std::min(eta, std::sqrt(eta) * std::exp(-entropy_of(weights))));
  }
}

/// Lays the weights end to end, and finds the one at the random point.
std::size_t draw(std::span<const float> weights, std::uint32_t random) {
  const double point = std::ldexp(random, -32) * total_of(weights);
  std::size_t index = 0;
  double end = weights.front();
  while (end <= point) end += weights[++index];
  return index;
}

}  // namespace

TokenValue choose_token(const SampleSettings& row, const std::int32_t* lists, std::span<const float> logits,
                        float* scratch) {
  const std::size_t size = logits.size();
  const auto scores = row.given >= 0 ? logits : scores_of(row, lists, logits, {scratch, size});
  const auto best = static_cast<std::int32_t>(kernels().likeliest(scores));
  const float maximum = size > 0 ? scores[best] : masked_score;
  if (!std::isfinite(maximum)) return {best, maximum};
  if (row.given >= 0 || row.coldness == 0) return {row.given >= 0 ? row.given : best, maximum};

  // The candidates' weights take the place of the scores.
  const std::span spare{scratch + size, size};
  auto* tokens = reinterpret_cast<std::int32_t*>(scratch + 2 * size);
  const float lowest = lowest_score(row, scores, spare);
  std::size_t candidates = 0;
  for (std::size_t token = 0; token < size; ++token) {
    if (scores[token] < lowest) continue;
    scratch[candidates] = scores[token];
    tokens[candidates++] = static_cast<std::int32_t>(token);
  }
  const std::span weights{scratch, candidates};
  weigh(weights, maximum, row.coldness);
  cut_weights(row, weights, spare);
  return {tokens[draw(weights, row.random)], maximum};
}

void score_tokens(std::int32_t token, std::span<const float> logits, std::span<TokenValue> logprobs) {
  const float maximum = kernels().training.maximum(logits);
  const float log_sum = std::log(kernels().training.exponentiate(logits, maximum, 1, nullptr));
  logprobs.front() = {token, logits[token]};
  const std::span top = logprobs.subspan(1);
  std::ranges::fill(top, TokenValue{-1, masked_score});
  for (std::size_t other = 0; !top.empty() && other < logits.size(); ++other) {
    if (!(logits[other] > top.back().value)) continue;
    const auto place = std::ranges::upper_bound(top, logits[other], std::greater{}, &TokenValue::value);
    std::shift_right(place, top.end(), 1);
    *place = {static_cast<std::int32_t>(other), logits[other]};
  }
  for (TokenValue& entry : logprobs) entry.value = entry.value - maximum - log_sum;
}

Tensor sample_workspace(const ops::Node& node) {
  const Shape& logits = node.inputs_of<ops::Sample>().logits.shape();
  return tensor::placeholder({pieces_for(logits[0], logits[1]), sampling_arrays, logits[1]}, ElementType::f32,
                             node.device());
}

void lower(const ops::Sample& op, const ops::Node& node, Tasks& tasks) {
  const auto in = node.inputs_of(op);
  const std::int64_t vocabulary = in.logits.shape()[1];
  const float* all_logits = data_of(in.logits);
  const auto* settings = data_of<SampleSettings>(in.settings);
  const auto* lists = data_of<std::int32_t>(in.lists);
  auto* choices = data_of<TokenValue>(node.outputs[0]);
  auto* logprobs = data_of<TokenValue>(node.outputs[1]);
  float* workspace = data_of(node.outputs[2]);
  const std::int64_t rows = in.logits.shape()[0];
  const auto sample_rows = [=](const Piece& piece) {
    float* scratch = workspace + piece.index * sampling_arrays * vocabulary;
    for (std::int64_t row = piece.share_of(rows).begin; row < piece.share_of(rows).end; ++row) {
      const std::span logits{all_logits + row * vocabulary, all_logits + (row + 1) * vocabulary};
      choices[row] = choose_token(settings[row], lists, logits, scratch);
      if (settings[row].logprobs < 0) continue;
      TokenValue* own = logprobs + row * INGOT_LOGPROB_ENTRIES;
      score_tokens(choices[row].token, logits, {own, own + 1 + settings[row].logprobs});
    }
  };
  tasks.push_back({static_cast<int>(node.outputs[2].shape()[0]), sample_rows});
}

}  // namespace ingot::cpu
