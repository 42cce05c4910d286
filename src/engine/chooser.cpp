#include "engine/chooser.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "base/fail.hpp"
#include "ops/sampling.hpp"

namespace ingot::engine {
namespace {

/// So that no sum of them leaves the floats.
constexpr double most_penalty = 1e6;

void check_options(const GenerateOptions& options, std::int64_t vocabulary) {
  for (const auto& [name, penalty] : {std::pair{"presence_penalty", options.presence_penalty.value_or(0)},
                                      {"frequency_penalty", options.frequency_penalty.value_or(0)}}) {
    require(std::abs(penalty) <= most_penalty, "{} is {}, but its size must be at most {}", name, penalty,
            most_penalty);
  }
  for (const auto& [name, count] : {std::pair{"logprobs", options.logprobs.value_or(0)},
                                    {"prompt_logprobs", options.prompt_logprobs.value_or(0)}}) {
    require(count >= 0 && count <= max_top_logprobs, "{} is {}, but must be from 0 to {}", name, count,
            max_top_logprobs);
  }
  const auto check_token = [=](const char* name, TokenId token) {
    require(token >= 0 && token < vocabulary, "{} has the token {}, which is outside the model's vocabulary of {}",
            name, token, vocabulary);
  };
  for (const auto& [token, bias] : options.logit_bias) {
    check_token("logit_bias", token);
    require(bias < std::numeric_limits<float>::infinity(), "logit_bias is {} for the token {}", bias, token);
  }
  if (!options.allowed_tokens) return;
  require(!options.allowed_tokens->empty(), "allowed_tokens is empty, so no token could be written");
  for (const TokenId token : *options.allowed_tokens) check_token("allowed_tokens", token);
}

std::vector<std::uint32_t> mask_of(const GenerateOptions& options, std::int64_t vocabulary) {
  if (!options.allowed_tokens && !options.on_mask) return {};
  std::vector<std::uint32_t> words(divide_up(vocabulary, ops::mask_word_bits), options.allowed_tokens ? 0 : ~0U);
  for (const TokenId token : options.allowed_tokens.value_or(std::vector<TokenId>{})) {
    words[token / ops::mask_word_bits] |= 1U << token % ops::mask_word_bits;
  }
  return words;
}

}  // namespace

Chooser::Chooser(const models::LoadedModel& model, const models::GenerationSettings& settings,
                 const GenerateOptions& options, std::span<const TokenId> prompt, std::span<const TokenId> end_tokens)
    : options_{&options},
      rules_{settings.rules.empty() ? nullptr : &settings.rules},
      step_{.prompt_size = std::ssize(prompt), .end_tokens = end_tokens},
      vocabulary_{model.info.vocabulary},
      row_{.options = settings.sampler_for(options), .logprobs = options.logprobs},
      is_on_host_{options.on_logits || rules_ != nullptr ||
                  (ops::needs_cpu(row_.options) && model.device != Device::cpu())},
      random_{row_.options.seed} {
  ops::check_options(row_.options);
  check_options(options, vocabulary_);
  row_.random = ops::next_random(random_);
  allowed_ = mask_of(options, vocabulary_);
  if (rules_) step_.repetition_penalty = std::exchange(row_.options.repetition_penalty, 1);  // It comes between them.

  if (row_.options.repetition_penalty != 1) {
    std::vector<TokenId> sorted{prompt.begin(), prompt.end()};
    std::ranges::sort(sorted);
    for (const TokenId token : sorted) change_of(token).is_repeated = true;
  }
  for (const auto& [token, bias] : options.logit_bias) change_of(token).bias = bias;
}

std::optional<SampleSettings> Chooser::describe(std::span<const TokenId> tokens, std::span<const std::uint32_t> grammar,
                                                std::vector<std::int32_t>& lists) {
  prepare(tokens, grammar);
  return is_on_host_ ? std::nullopt : std::optional{ops::settings_of(row_, vocabulary_, lists)};
}

void Chooser::prepare(std::span<const TokenId> tokens, std::span<const std::uint32_t> grammar) {
  row_.changes = changes_;
  mask_ = allowed_;
  if (!grammar.empty()) {
    mask_.resize(grammar.size(), ~0U);
    std::ranges::transform(mask_, grammar, mask_.begin(), std::bit_and{});
  }
  if (options_->on_mask) options_->on_mask({mask_, tokens});
  row_.mask = mask_;
}

ScoredToken Chooser::choose(const StepRow& row, std::span<const TokenId> tokens, bool is_last) {
  ScoredToken choice;
  if (is_on_host_) {
    choice = choose_on_host(row, tokens, is_last);
  } else {
    choice = row.sampling.empty() ? sample(row.runner->logits(row.index, 1), {&row_, 1}).front() : row.choice();
  }
  count(choice.token);
  row_.random = ops::next_random(random_);
  return choice;
}

void Chooser::reserve(std::int64_t tokens) {
  changes_.reserve(changes_.size() + tokens);
  written_.reserve(tokens);
}

ScoredToken Chooser::choose_on_host(const StepRow& row, std::span<const TokenId> tokens, bool is_last) {
  logits_.resize(vocabulary_);
  row.runner->read_logits(row.index, logits_);
  edited_ = logits_;
  if (options_->on_logits) options_->on_logits({edited_, tokens});
  step_.tokens = tokens;
  step_.is_last = is_last;
  if (rules_) rules_->apply(edited_, step_);
  const TokenId token = ops::choose_on_host(row_, edited_, lists_, scratch_);
  return row_.logprobs ? ops::score_on_host(token, *row_.logprobs, logits_) : ScoredToken{token};
}

LogitChange& Chooser::change_of(TokenId token) {
  const auto place = std::ranges::lower_bound(changes_, token, {}, &LogitChange::token);
  return place != changes_.end() && place->token == token ? *place : *changes_.insert(place, {token});
}

/// The penalties for presence and frequency go by the generated tokens alone.
void Chooser::count(TokenId token) {
  const double presence = options_->presence_penalty.value_or(0);
  const double frequency = options_->frequency_penalty.value_or(0);
  if (row_.options.repetition_penalty == 1 && presence == 0 && frequency == 0) return;
  const auto place = std::ranges::lower_bound(written_, token);
  const bool is_new = place == written_.end() || *place != token;
  if (is_new) written_.insert(place, token);
  LogitChange& change = change_of(token);
  change.is_repeated = true;
  change.bias -= static_cast<float>(frequency + (is_new ? presence : 0));
}

}  // namespace ingot::engine
