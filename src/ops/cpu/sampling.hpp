#pragma once

#include <cstdint>
#include <span>

#include "ops/sample_settings.h"

// One row of the op Sample.
namespace ingot::cpu {

/// The working memory of a row is this many arrays of the vocabulary's size.
inline constexpr std::int64_t sampling_arrays = 3;

/// The changes may come in any order. A row that is given its token needs neither `lists` nor `scratch`.
TokenValue choose_token(const SampleSettings& row, const std::int32_t* lists, std::span<const float> logits,
                        float* scratch);

/// Writes the log-probability of `token`, and after it those of the likeliest tokens. An entry for which no token is
/// left gets the token -1.
void score_tokens(std::int32_t token, std::span<const float> logits, std::span<TokenValue> logprobs);

}  // namespace ingot::cpu
