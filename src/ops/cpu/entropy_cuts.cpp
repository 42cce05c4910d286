#include "ops/cpu/entropy_cuts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace ingot::cpu {
namespace {

double entropy_term(double probability) { return probability > 0 ? -probability * std::log(probability) : 0; }

}  // namespace

double total_of(std::span<const float> weights) { return std::accumulate(weights.begin(), weights.end(), 0.0); }

double entropy_of(std::span<const float> weights) {
  const double total = total_of(weights);
  double entropy = 0;
  for (const float weight : weights) entropy += entropy_term(weight / total);
  return entropy;
}

std::size_t count_within_entropy(std::span<const float> weights, double share) {
  const double total = total_of(weights);
  const double allowed = share * entropy_of(weights);
  std::size_t count = 0;
  for (double entropy = 0; count < weights.size(); ++count) {
    entropy += entropy_term(weights[count] / total);
    if (entropy > allowed) break;
  }
  return std::max<std::size_t>(count, 1);
}

void keep_typical(std::span<float> weights, double mass) {
  const double total = total_of(weights);
  const double entropy = entropy_of(weights);
  const auto distance = [=](float weight) { return std::abs(std::log(weight / total) + entropy); };
  std::vector<std::pair<double, float>> by_distance;
  for (const float weight : weights) {
    if (weight > 0) by_distance.emplace_back(distance(weight), weight);
  }
  std::ranges::sort(by_distance);
  auto last = by_distance.begin();
  double kept = last->second;
  while (kept < mass * total && last + 1 != by_distance.end()) kept += (++last)->second;
  std::ranges::replace_if(weights, [&](float weight) { return weight > 0 && distance(weight) > last->first; }, 0.0F);
}

void keep_above(std::span<float> weights, double probability) {
  const double least = std::min<double>(probability * total_of(weights), std::ranges::max(weights));
  std::ranges::replace_if(weights, [least](float weight) { return weight < least; }, 0.0F);
}

}  // namespace ingot::cpu
