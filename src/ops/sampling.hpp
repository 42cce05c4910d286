#pragma once

#include <cstdint>
#include <ingot/sampler.hpp>
#include <span>
#include <vector>

#include "ops/node.hpp"
#include "ops/sample_settings.h"

// The parts of `sample`, for callers that record the op once and describe its rows before each run.
namespace ingot::ops {

inline constexpr std::int64_t sample_settings_words = sizeof(SampleSettings) / sizeof(std::int32_t);
inline constexpr std::int64_t mask_word_bits = 32;

/// Those of a row that nobody reads.
inline constexpr SampleSettings idle_sample_row{.given = 0, .logprobs = -1, .mask = -1};

/// Throws Error (invalid_argument), naming the option, for one outside its range.
void check_options(const SamplerOptions& options);

bool needs_cpu(const SamplerOptions& options);

/// The next of a seed's numbers.
inline std::uint32_t next_random(std::mt19937_64& numbers) { return static_cast<std::uint32_t>(numbers() >> 32); }

/// Appends the row's changes and mask to `lists`. The row must be valid.
SampleSettings settings_of(const SampleRow& row, std::int64_t vocabulary, std::vector<std::int32_t>& lists);

/// Adds the stages that the row needs.
void include_row(Sample& op, const SampleSettings& row);

/// Returns the op's outputs. `settings` and `lists` are i32.
std::vector<Tensor> dispatch_sample(const Sample& op, const Tensor& logits, const Tensor& settings,
                                    const Tensor& lists);

/// Throws Error (invalid_argument) unless a token could be chosen. `logprobs` are the row's, if it asked for any.
ScoredToken result_of(const SampleSettings& row, TokenValue choice, std::span<const TokenValue> logprobs);

/// Runs the CPU's kernel on the calling thread, for logits that the host has edited. The vectors are working memory.
TokenId choose_on_host(const SampleRow& row, std::span<const float> logits, std::vector<std::int32_t>& lists,
                       std::vector<float>& scratch);
ScoredToken score_on_host(TokenId token, std::int64_t top, std::span<const float> logits);

}  // namespace ingot::ops
