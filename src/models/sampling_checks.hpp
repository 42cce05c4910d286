#pragma once

#include <cstdint>
#include <ingot/sampler.hpp>
#include <span>

// What the samplers of the host and of the GPUs both refuse, with Error (invalid_argument).
namespace ingot::models {

void check_options(const SamplerOptions& options);
void check_history(std::span<const TokenId> history, std::int64_t vocabulary);

/// `logit` is the greatest, or else the first that is NaN or plus infinity.
void check_likeliest(TokenId token, float logit);

}  // namespace ingot::models
