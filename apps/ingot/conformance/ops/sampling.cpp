// `sample`, against its definition in doubles with a sorted vocabulary.
#include <algorithm>
#include <ingot/sampler.hpp>
#include <numeric>

#include "conformance/ops/fixture.hpp"

namespace ingot::conformance {
namespace {

using enum ErrorCode;

constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

/// The tokens from the likeliest down.
std::vector<TokenId> ranked(const std::vector<double>& scores) {
  std::vector<TokenId> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](TokenId token) { return std::pair{-scores[token], token}; });
  return order;
}

std::vector<double> scores_after_changes(std::span<const float> logits, const SampleRow& row) {
  std::vector<double> scores{logits.begin(), logits.end()};
  for (const LogitChange& change : row.changes) {
    const double penalty = change.is_repeated ? row.options.repetition_penalty : 1;
    double& score = scores[change.token];
    score = (score < 0 ? score * penalty : score / penalty) + change.bias;
  }
  for (std::size_t token = 0; !row.mask.empty() && token < scores.size(); ++token) {
    if ((row.mask[token / 32] >> token % 32) % 2 == 0) scores[token] = -std::numeric_limits<double>::infinity();
  }
  return scores;
}

TokenId defined_choice(std::span<const float> logits, const SampleRow& row) {
  const SamplerOptions& options = row.options;
  const std::vector<double> scores = scores_after_changes(logits, row);
  const std::vector<TokenId> order = ranked(scores);
  if (options.temperature == 0) return order.front();
  std::vector<double> weights(scores.size());
  const auto keep_from = [&](double lowest) {
    for (std::size_t i = 0; i < scores.size(); ++i) {
      weights[i] = scores[i] < lowest ? 0 : std::exp((scores[i] - scores[order.front()]) / options.temperature);
    }
    return std::reduce(weights.begin(), weights.end());
  };
  const bool has_top_k = options.top_k > 0 && options.top_k < std::ssize(order);
  double wanted = options.top_p * keep_from(scores[has_top_k ? order[options.top_k - 1] : order.back()]);
  auto last = order.begin();
  while (options.top_p < 1 && (wanted -= weights[*last]) > 0) ++last;
  if (options.top_p < 1) keep_from(scores[*last]);
  std::ranges::replace_if(weights, [&](double weight) { return weight < options.min_p; }, 0.0);
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  return static_cast<TokenId>(std::ranges::upper_bound(weights, std::ldexp(row.random, -32) * weights.back()) -
                              weights.begin());
}

/// Logits lie on a grid, so that many tie, and some are masked. Their number is no multiple of any group's share.
class SamplingKernel {  // NOLINT(bugprone-random-generator-seed): predictable on purpose
 protected:
  Tensor new_logits(std::int64_t rows) {
    logits.resize(rows * vocabulary);
    for (float& logit : logits) logit = bits() % 16 == 0 ? minus_infinity : static_cast<float>(bits() % 640) / 64 - 6;
    return Tensor::from(logits, {rows, vocabulary});
  }

  std::span<const float> row_of(std::size_t row) const {
    return std::span{logits}.subspan(row * vocabulary, vocabulary);
  }

  void expect_defined_choices(std::vector<SampleRow> rows) {
    for (SampleRow& row : rows) row.random = static_cast<std::uint32_t>(bits());
    const std::vector<ScoredToken> choices = sample(new_logits(std::ssize(rows)), rows);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Note note{fmt::format("row {}", i)};
      expect_equal(choices[i].token, defined_choice(row_of(i), rows[i]));
    }
  }

  std::int64_t vocabulary = is_quick() ? 1031 : 5003;
  std::vector<float> logits;
  std::mt19937 bits;
};

INGOT_CHECK(SamplingKernel, FollowsEachRowsOwnSettings) {
  const SamplerOptions every_step{.temperature = 0.8, .top_k = 700, .top_p = 0.9, .min_p = 0.01};
  if (is_quick()) {
    expect_defined_choices({{every_step}, {{.temperature = 0}}});
    return;
  }
  for (int round = 0; round < 4; ++round) {
    expect_defined_choices({{},
                            {{.temperature = 0}},
                            {{.temperature = 5, .top_k = 1}},
                            {{.temperature = 5, .top_k = 40}},
                            {{.temperature = 5, .top_k = 5002}},
                            {{.top_p = 0}},
                            {{.temperature = 5, .top_p = 0.3}},
                            {{.min_p = 0.2}},
                            {{.min_p = 1}},
                            {every_step}});
  }
}

INGOT_FULL_CHECK(SamplingKernel, ChangesAndMasksLogitsFirst) {
  std::vector<LogitChange> changes;
  for (TokenId token = 0; token < vocabulary; token += 1 + static_cast<TokenId>(bits() % 3)) {
    changes.push_back({token, bits() % 2 == 0, static_cast<float>(bits() % 9) / 4 - 1});
  }
  std::vector<std::uint32_t> mask((vocabulary + 31) / 32);
  for (std::uint32_t& word : mask) word = static_cast<std::uint32_t>(bits() % 5 == 0 ? bits() : 0);
  for (const double temperature : {0.0, 0.5}) {
    const SamplerOptions options{.repetition_penalty = 2, .temperature = temperature, .top_k = 20};
    expect_defined_choices({{.options = options, .changes = changes},
                            {.options = options, .mask = mask},
                            {.options = options},
                            {.options = options, .changes = changes, .mask = mask}});
  }
}

INGOT_CHECK(SamplingKernel, ScoresByTheLogitsThemselves) {
  const std::array changes{LogitChange{7, true, 100}};
  const std::vector<SampleRow> rows{
      {.options = {.temperature = 0}, .changes = changes, .logprobs = is_quick() ? 2 : 20},
      {.logprobs = 0, .given = 1029}};
  new_logits(2);
  logits[7] = logits[vocabulary + 1029] = -1;
  const std::vector<ScoredToken> results = sample(Tensor::from(logits, {2, vocabulary}), rows);
  expect_equal(results[0].token, 7);
  expect_equal(results[1].token, 1029);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::vector<double> exact{row_of(i).begin(), row_of(i).end()};
    const double log_sum = std::log(
        std::transform_reduce(exact.begin(), exact.end(), 0.0, std::plus{}, [](double x) { return std::exp(x); }));
    const auto expect_scored = [&](TokenId token, float logprob) {
      const double tolerance = (static_cast<double>(vocabulary) + 64) * f32_unit;
      expect(std::abs(logprob - (exact[token] - log_sum)) <= tolerance, "a log-probability is that of its logit");
    };
    expect_scored(results[i].token, results[i].logprob);
    expect_equal(std::ssize(results[i].top), rows[i].logprobs.value_or(0));
    const std::vector<TokenId> order = ranked(exact);
    for (std::size_t place = 0; place < results[i].top.size(); ++place) {
      expect_equal(results[i].top[place].token, order[place]);
      expect_scored(order[place], results[i].top[place].logprob);
    }
  }
}

INGOT_FULL_CHECK(SamplingKernel, ReportsNoMoreOfTheLikeliestThanHaveAProbability) {
  const std::array rows{SampleRow{.logprobs = 5}};
  const ScoredToken result = sample(reshape(floats({0, minus_infinity, 1}), {1, 3}), rows).front();
  expect_equal(result.top.size(), 2);
}

struct Sampling {};

INGOT_FULL_CHECK(Sampling, NamesARowThatCannotBeFollowed) {
  const Tensor logits = reshape(floats({1, 2, 3}), {1, 3});
  const auto expect_refused = [&](const SampleRow& row, const char* cause) {
    expect_error([&] { sample(logits, {&row, 1}); }, invalid_argument, {cause});
  };
  expect_refused({.changes = std::array{LogitChange{3}}}, "names 3");
  expect_refused({.changes = std::array{LogitChange{1}, LogitChange{1}}}, "rising order");
  expect_refused({.mask = std::array{1U, 1U}}, "2 words");
  expect_refused({.mask = std::array{8U}}, "every token is masked");
  expect_refused({.logprobs = 21}, "logprobs is 21");
  expect_refused({.given = 3}, "token 3");
  expect_error([&] { sample(logits, {}); }, invalid_argument, {"[1, 3]"});
}

}  // namespace
}  // namespace ingot::conformance
