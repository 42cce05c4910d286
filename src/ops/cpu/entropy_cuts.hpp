#pragma once

#include <cstddef>
#include <span>

// The steps of sampling that go by probabilities and their entropy. They take weights, which need not add up to 1, and
// drop a token by making its weight 0.
namespace ingot::cpu {

double total_of(std::span<const float> weights);

/// In nats.
double entropy_of(std::span<const float> weights);

/// How many of the first weights hold no more than this share of the entropy; at least one.
std::size_t count_within_entropy(std::span<const float> weights, double share);

/// SamplerOptions::typical_p.
void keep_typical(std::span<float> weights, double mass);

/// Keeps the likeliest, and those with at least this probability.
void keep_above(std::span<float> weights, double probability);

}  // namespace ingot::cpu
