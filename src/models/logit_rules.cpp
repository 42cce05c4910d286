#include "models/logit_rules.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/access.hpp"
#include "models/config_state.hpp"

namespace ingot::models {
namespace {

using io::Json;

constexpr float masked = -std::numeric_limits<float>::infinity();

bool is_token_list(const Json& value) {
  return value.is_array() && !value.empty() && std::ranges::all_of(value, &Json::is_number_unsigned);
}

bool is_list_of(const Json& value, bool (*accepts)(const Json&)) {
  return value.is_array() && std::ranges::all_of(value, accepts);
}

std::vector<LogitRules::SequenceBias> read_biases(const Config& settings) {
  const auto is_pair = [](const Json& entry) {
    return entry.is_array() && entry.size() == 2 && is_token_list(entry[0]) && io::number_in(entry[1]);
  };
  const auto entries = detail::Access::state(settings)->get<Json>(
      "sequence_bias", Json::array(), "a list of pairs of token ids and a bias",
      [&](const Json& value) { return is_list_of(value, is_pair); });
  std::vector<LogitRules::SequenceBias> biases;
  for (const Json& entry : entries) {
    biases.push_back(
        {entry[0].get<std::vector<std::int64_t>>(), static_cast<float>(io::number_in(entry[1]).value_or(0))});
  }
  return biases;
}

std::optional<LogitRules::LengthPenalty> read_length_penalty(const Config& settings) {
  constexpr std::string_view key = "exponential_decay_length_penalty";
  if (!settings.contains(key)) return std::nullopt;
  const auto pair = detail::Access::state(settings)->get<std::pair<std::int32_t, double>>(
      key, {}, "a start and a factor", [](const Json& value) {
        return value.is_array() && value.size() == 2 && value[0].is_number_integer() && value[1].is_number();
      });
  return LogitRules::LengthPenalty{pair.first, pair.second};
}

/// An id that the model lacks cannot be written, so a rule about it has nothing to do.
void for_each_logit(std::span<float> logits, const auto& tokens, const auto& change) {
  for (const std::int64_t token : tokens) {
    if (token >= 0 && token < std::ssize(logits)) change(logits[token]);
  }
}

void mask(std::span<float> logits, const auto& tokens) {
  for_each_logit(logits, tokens, [](float& logit) { logit = masked; });
}

void allow_only(std::span<float> logits, const std::vector<std::int64_t>& tokens) {
  if (tokens.empty()) return;
  std::ranges::fill(logits, masked);
  for_each_logit(logits, tokens, [](float& logit) { logit = 0; });
}

/// The last token of `word` if `tokens` end with the others, and else nothing.
template <class Token>
std::span<const Token> completion(std::span<const TokenId> tokens, std::span<const Token> word) {
  const std::span start = word.first(word.size() - 1);
  const bool is_begun = start.size() <= tokens.size() && std::ranges::equal(start, tokens.last(start.size()));
  return word.last(is_begun ? 1 : 0);
}

void mask_repeats(std::span<float> logits, std::span<const TokenId> tokens, std::span<const TokenId> source,
                  std::int64_t size) {
  for (std::int64_t first = 0; size > 0 && size <= std::ssize(source) - first; ++first) {
    mask(logits, completion(tokens, source.subspan(first, size)));
  }
}

void penalize(std::span<float> logits, std::span<const TokenId> tokens, double penalty) {
  if (penalty == 1) return;
  std::vector<TokenId> distinct{tokens.begin(), tokens.end()};
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  const auto factor = static_cast<float>(penalty);
  for_each_logit(logits, distinct, [factor](float& logit) { logit = logit < 0 ? logit * factor : logit / factor; });
}

}  // namespace

std::int64_t read_count(const Config& settings, std::string_view key, std::int64_t fallback) {
  constexpr double most = std::numeric_limits<std::int32_t>::max();
  const double value = settings.number(key, fallback);
  if (value != std::floor(value)) detail::Access::state(settings)->reject(key, "a whole number");
  return static_cast<std::int64_t>(std::clamp<double>(value, 0, most));
}

LogitRules LogitRules::read(const Config& settings) {
  const auto& file = *detail::Access::state(settings);
  using Words = std::vector<std::vector<std::int64_t>>;
  LogitRules rules{.sequence_bias = read_biases(settings),
                   .encoder_repetition_penalty = settings.number("encoder_repetition_penalty", 1),
                   .no_repeat_ngram_size = read_count(settings, "no_repeat_ngram_size"),
                   .encoder_no_repeat_ngram_size = read_count(settings, "encoder_no_repeat_ngram_size"),
                   .bad_words_ids = file.get<Words>("bad_words_ids", Words{}, "a list of lists of token ids",
                                                    [](const Json& value) { return is_list_of(value, is_token_list); }),
                   .min_length = settings.contains("min_new_tokens") ? 0 : read_count(settings, "min_length"),
                   .min_new_tokens = read_count(settings, "min_new_tokens"),
                   .forced_bos_token_id = settings.integers("forced_bos_token_id"),
                   .forced_eos_token_id = settings.integers("forced_eos_token_id"),
                   .exponential_decay_length_penalty = read_length_penalty(settings),
                   .suppress_tokens = settings.integers("suppress_tokens"),
                   .begin_suppress_tokens = settings.integers("begin_suppress_tokens")};
  if (rules.encoder_repetition_penalty <= 0) file.reject("encoder_repetition_penalty", "positive");
  return rules;
}

void LogitRules::apply(std::span<float> logits, const Step& step) const {
  const std::int64_t size = std::ssize(step.tokens);
  const std::int64_t written = size - step.prompt_size;
  const std::span prompt = step.tokens.first(step.prompt_size);

  for (const SequenceBias& entry : sequence_bias) {
    for_each_logit(logits, completion(step.tokens, std::span{entry.tokens}),
                   [&](float& logit) { logit += entry.bias; });
  }
  penalize(logits, prompt, 1 / encoder_repetition_penalty);
  penalize(logits, step.tokens, step.repetition_penalty);
  mask_repeats(logits, step.tokens, step.tokens, no_repeat_ngram_size);
  mask_repeats(logits, step.tokens, prompt, encoder_no_repeat_ngram_size);
  for (const std::vector<std::int64_t>& word : bad_words_ids) {
    const bool is_end = word.size() == 1 && std::ranges::count(step.end_tokens, word[0]) > 0;
    if (!is_end) mask(logits, completion(step.tokens, std::span{word}));
  }
  if (size < min_length || written < min_new_tokens) mask(logits, step.end_tokens);
  if (size == 1) allow_only(logits, forced_bos_token_id);
  if (step.is_last) allow_only(logits, forced_eos_token_id);
  if (const auto& decay = exponential_decay_length_penalty; decay && written > decay->start) {
    const double growth = std::pow(decay->factor, written - decay->start) - 1;
    for_each_logit(logits, step.end_tokens, [growth](float& logit) {
      constexpr double most = std::numeric_limits<float>::max();
      if (logit != masked) logit = static_cast<float>(std::min(logit + std::abs(logit) * growth, most));
    });
  }
  mask(logits, suppress_tokens);
  const bool first_is_forced = step.prompt_size == 1 && !forced_bos_token_id.empty();
  if (written == (first_is_forced ? 1 : 0)) mask(logits, begin_suppress_tokens);
}

}  // namespace ingot::models
