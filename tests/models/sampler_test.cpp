#include <cmath>
#include <ingot/ops.hpp>
#include <ingot/sampler.hpp>
#include <limits>
#include <set>

#include "models/devices.hpp"
#include "ops/sampling.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// With the sampler that `generate` uses on the current device.
std::vector<TokenId> draw(const SamplerOptions& options, const std::vector<float>& logits, int count,
                          const std::vector<TokenId>& history = {}) {
  std::vector<TokenId> tokens(count);
  if (Device::current() == Device::cpu() || ops::needs_cpu(options)) {
    Sampler sampler{options};
    std::ranges::generate(tokens, [&] { return sampler.sample(logits, history); });
  } else {
    std::vector<LogitChange> changes;
    for (const TokenId token : std::set<TokenId>{history.begin(), history.end()}) changes.push_back({token, true});
    std::mt19937_64 numbers{options.seed};
    std::vector<SampleRow> rows(count);
    for (SampleRow& row : rows) row = {options, ops::next_random(numbers), changes};
    const Tensor repeated =
        embedding(Tensor::from(logits, {1, std::ssize(logits)}), Tensor::zeros({count}, ElementType::i32));
    std::ranges::transform(sample(repeated, rows), tokens.begin(), &ScoredToken::token);
  }
  return tokens;
}

using Sampling = OnEveryDevice;
INSTANTIATE_ON_EVERY_DEVICE(Sampling);

// sampling.json is written by tests/reference/sampling.py.
TEST_P(Sampling, DrawsFromTheDistributionsOfTransformers) {
  const int draws = GetParam() == Device::cpu() ? 10'000 : 1000;  // Elsewhere a draw takes up to 20 groups.
  const Json reference = read_json(data_path("models/sampling.json"));
  for (const Json& entry : reference.at("cases")) {
    const Json& settings = entry.at("settings");
    const SamplerOptions options{
        .repetition_penalty = settings.value("repetition_penalty", 1.0),
        .temperature = settings.value("temperature", 1.0),
        .top_k = settings.value("top_k", 0),
        .top_p = settings.value("top_p", 1.0),
        .min_p = settings.value("min_p", 0.0),
        .top_h = settings.contains("top_h") ? std::optional{settings.value("top_h", 1.0)} : std::nullopt,
        .typical_p = settings.value("typical_p", 1.0),
        .epsilon_cutoff = settings.value("epsilon_cutoff", 0.0),
        .eta_cutoff = settings.value("eta_cutoff", 0.0)};
    const std::vector<TokenId> tokens = draw(options, reference.at("logits"), draws, reference.at("history"));
    TokenId token = 0;
    for (const double p : entry.at("probabilities")) {
      const double four_deviations = 4 * std::sqrt(draws * p * (1 - p));
      EXPECT_NEAR(static_cast<double>(std::ranges::count(tokens, token)), draws * p, four_deviations)
          << settings << token;
      ++token;
    }
  }
}

TEST_P(Sampling, GreedyTakesTheFirstOfTheLikeliestAfterThePenalty) {
  EXPECT_EQ(draw({.temperature = 0}, {1, 3, 3, 2}, 1).front(), 1);
  EXPECT_EQ(draw({.repetition_penalty = 2, .temperature = 0}, {1, 3, 3, 2}, 1, {1, 2}).front(), 3);
}

TEST_P(Sampling, TheSeedDecidesTheTokens) {
  const std::vector<float> flat(100);
  EXPECT_EQ(draw({.seed = 7}, flat, 20), draw({.seed = 7}, flat, 20));
  EXPECT_NE(draw({.seed = 7}, flat, 20), draw({.seed = 8}, flat, 20));
}

TEST_P(Sampling, NeverTakesAMaskedTokenAtAnyTemperature) {
  for (const double temperature : {1e-300, 1.0, 1e300}) {
    const SamplerOptions options{.temperature = temperature, .top_k = 2, .top_p = 0.99};
    EXPECT_THAT(draw(options, {-infinity, -1e30F, -infinity}, 50), testing::Each(1)) << temperature;
  }
}

TEST_P(Sampling, RefusesLogitsThatGiveNoChoice) {
  EXPECT_THAT([] { draw({}, {-infinity, -infinity}, 1); }, fails(ErrorCode::invalid_argument, "masked"));
  EXPECT_THAT([] { draw({}, {1, std::nanf(""), 0}, 1); }, fails(ErrorCode::invalid_argument, "token 1", "nan"));
  std::vector<float> damaged(3000);
  damaged[1500] = infinity;
  damaged[2500] = std::nanf("");
  for (const SamplerOptions& options : {SamplerOptions{.temperature = 0}, {.top_k = 2, .top_p = 0.5}}) {
    EXPECT_THAT([&] { draw(options, damaged, 1); }, fails(ErrorCode::invalid_argument, "token 1500", "inf"));
  }
}

TEST(Sampler, RefusesAHistoryOutsideTheVocabulary) {
  const auto run = [] { Sampler{{.repetition_penalty = 2}}.sample(std::array{1.0F, 2.0F}, std::array{2}); };
  EXPECT_THAT(run, fails(ErrorCode::invalid_argument, "token 2"));
}

TEST_P(Sampling, KeepsBothZerosWhenTheyTieAtACut) {
  EXPECT_THAT(draw({.top_k = 1}, {0.0F, -0.0F, -1}, 50),
              testing::AllOf(testing::Contains(1), testing::Each(testing::Lt(2))));
}

TEST(Sampler, NamesAnOptionOutsideItsRange) {
  EXPECT_THAT([] { Sampler({.repetition_penalty = 0}); }, fails(ErrorCode::invalid_argument, "repetition_penalty"));
  EXPECT_THAT([] { Sampler({.temperature = -1}); }, fails(ErrorCode::invalid_argument, "temperature"));
  EXPECT_THAT([] { Sampler({.top_k = -1}); }, fails(ErrorCode::invalid_argument, "top_k"));
  EXPECT_THAT([] { Sampler({.top_p = 1.5}); }, fails(ErrorCode::invalid_argument, "top_p"));
  EXPECT_THAT([] { Sampler({.min_p = std::nan("")}); }, fails(ErrorCode::invalid_argument, "min_p"));
}

}  // namespace
}  // namespace ingot::test
