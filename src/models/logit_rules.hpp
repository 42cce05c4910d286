#pragma once

#include <cstdint>
#include <ingot/config.hpp>
#include <ingot/tokenizer.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace ingot::models {

/// A number of tokens, which some files write as 50.0, or as -1 for none.
std::int64_t read_count(const Config& settings, std::string_view key, std::int64_t fallback = 0);

/// The settings of generation_config.json that change logits before they are sampled, under their names there.
struct LogitRules {
  /// Added to the logit of the last token, after the others.
  struct SequenceBias {
    std::vector<std::int64_t> tokens;
    float bias;

    bool operator==(const SequenceBias&) const = default;
  };

  struct LengthPenalty {
    std::int64_t start;  ///< In new tokens.
    double factor;

    bool operator==(const LengthPenalty&) const = default;
  };

  /// Where a generation stands.
  struct Step {
    std::span<const TokenId> tokens;  ///< The prompt, and what has been generated.
    std::int64_t prompt_size;
    bool is_last;
    std::span<const TokenId> end_tokens;
    double repetition_penalty;
  };

  /// Throws Error (bad_file) for a malformed setting.
  static LogitRules read(const Config& settings);

  bool operator==(const LogitRules&) const = default;
  bool empty() const { return *this == LogitRules{}; }

  /// In the order of transformers, where the repetition penalty comes between them.
  void apply(std::span<float> logits, const Step& step) const;

  std::vector<SequenceBias> sequence_bias;
  double encoder_repetition_penalty = 1;  ///< Here the encoder's input is the prompt.
  std::int64_t no_repeat_ngram_size = 0;
  std::int64_t encoder_no_repeat_ngram_size = 0;
  std::vector<std::vector<std::int64_t>> bad_words_ids;
  std::int64_t min_length = 0;
  std::int64_t min_new_tokens = 0;
  std::vector<std::int64_t> forced_bos_token_id;
  std::vector<std::int64_t> forced_eos_token_id;
  std::optional<LengthPenalty> exponential_decay_length_penalty;
  std::vector<std::int64_t> suppress_tokens;
  std::vector<std::int64_t> begin_suppress_tokens;
};

}  // namespace ingot::models
