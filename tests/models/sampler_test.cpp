#include <cmath>
#include <ingot/sampler.hpp>
#include <limits>

#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

std::vector<TokenId> draw(const SamplerOptions& options, const std::vector<float>& logits, int count,
                          const std::vector<TokenId>& history = {}) {
  Sampler sampler{options};
  std::vector<TokenId> tokens(count);
  std::ranges::generate(tokens, [&] { return sampler.sample(logits, history); });
  return tokens;
}

// sampling.json is written by tests/reference/sampling.py.
TEST(Sampler, DrawsFromTheDistributionsOfTransformers) {
  constexpr int draws = 10'000;
  const Json reference = read_json(data_path("models/sampling.json"));
  for (const Json& entry : reference.at("cases")) {
    const Json& settings = entry.at("settings");
    const SamplerOptions options{.repetition_penalty = settings.value("repetition_penalty", 1.0),
                                 .temperature = settings.value("temperature", 1.0),
                                 .top_k = settings.value("top_k", 0),
                                 .top_p = settings.value("top_p", 1.0),
                                 .min_p = settings.value("min_p", 0.0)};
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

TEST(Sampler, GreedyTakesTheFirstOfTheLikeliestAfterThePenalty) {
  EXPECT_EQ(draw({.temperature = 0}, {1, 3, 3, 2}, 1).front(), 1);
  EXPECT_EQ(draw({.repetition_penalty = 2, .temperature = 0}, {1, 3, 3, 2}, 1, {1, 2}).front(), 3);
}

TEST(Sampler, TheSeedDecidesTheTokens) {
  const std::vector<float> flat(100);
  EXPECT_EQ(draw({.seed = 7}, flat, 20), draw({.seed = 7}, flat, 20));
  EXPECT_NE(draw({.seed = 7}, flat, 20), draw({.seed = 8}, flat, 20));
}

TEST(Sampler, NeverTakesAMaskedTokenAtAnyTemperature) {
  for (const double temperature : {1e-300, 1.0, 1e300}) {
    const SamplerOptions options{.temperature = temperature, .top_k = 2, .top_p = 0.99};
    EXPECT_THAT(draw(options, {-infinity, -1e30F, -infinity}, 50), testing::Each(1)) << temperature;
  }
}

TEST(Sampler, RefusesLogitsThatGiveNoChoice) {
  EXPECT_THAT([] { draw({}, {-infinity, -infinity}, 1); }, fails(ErrorCode::invalid_argument, "masked"));
  EXPECT_THAT([] { draw({}, {1, std::nanf(""), 0}, 1); }, fails(ErrorCode::invalid_argument, "token 1", "nan"));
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
