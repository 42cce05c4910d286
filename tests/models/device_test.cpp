// What involves two devices: each one that is not the CPU, against the CPU.
#include <ingot/language_model.hpp>
#include <ingot/memory_pool.hpp>
#include <ingot/ops.hpp>
#include <ingot/program.hpp>
#include <ingot/sampler.hpp>
#include <ingot/sequence.hpp>
#include <ingot/trace.hpp>
#include <utility>

#include "models/counted_stream.hpp"
#include "models/devices.hpp"
#include "support/environment.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;

std::vector<Device> all_but_the_cpu() {
  std::vector<Device> devices = Device::enumerate();
  std::erase(devices, Device::cpu());
  return devices;
}

class BesideTheCpu : public OnEveryDevice {
 protected:
  static LanguageModel load(Device device) {
    return LanguageModel::load(ModelFolder{}.path(), {.device = device, .weights = Weights::f32});
  }

  /// What the driver is asked for the second token and for the third, with every step of sampling.
  static std::array<QueueCalls, 2> calls_for_later_tokens() {
    QueueCalls calls;
    const StreamScope scope{counted_stream(GetParam(), calls)};
    const GenerateOptions options{
        .max_tokens = 3, .top_p = 0.9, .repetition_penalty = 1.2, .end_tokens = std::vector<TokenId>{}};
    std::vector<QueueCalls> each;
    load(GetParam()).generate("iron", options, [&](const Token&) { each.push_back(std::exchange(calls, {})); });
    return {each.at(1), each.at(2)};
  }
};

INSTANTIATE_TEST_SUITE_P(, BesideTheCpu, testing::ValuesIn(all_but_the_cpu()),
                         [](const auto& test) { return name_of(test.param); });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(BesideTheCpu);

// More parts than a group has threads. The conformance suite has the other sizes.
TEST_P(BesideTheCpu, SamplesTheCpusTokensFromALargeVocabulary) {
  constexpr std::int64_t vocabulary = 262'147;
  std::mt19937 random{vocabulary};  // NOLINT(bugprone-random-generator-seed): predictable on purpose
  std::vector<SampleRow> rows(
      3, {.options = {.temperature = 0.8, .top_k = 700, .top_p = 0.9, .min_p = 0.01}, .logprobs = 3});
  for (SampleRow& row : rows) row.random = static_cast<std::uint32_t>(random());
  std::vector<float> values(rows.size() * vocabulary);
  for (float& logit : values) logit = static_cast<float>(random() % 1000) / 100;
  const Tensor logits = Tensor::from(values, {std::ssize(rows), vocabulary});
  const std::vector<ScoredToken> expected = sample(logits.to(Device::cpu()), rows);
  const std::vector<ScoredToken> actual = sample(logits, rows);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(actual[i].token, expected[i].token);
    EXPECT_EQ(actual[i].top.at(2).token, expected[i].top.at(2).token);
    EXPECT_NEAR(actual[i].logprob, expected[i].logprob, 1e-4);
  }
}

// Both hold the same weights, so all that differs is the CPU's rounding of each x to 8 bits: about 1% of a product, and
// a tenth of the error of q4 itself.
TEST_P(BesideTheCpu, GivesNearlyItsLogitsInQ4) {
  const auto logits_on = [](Device device, Weights weights) {
    Sequence sequence{LanguageModel::load(ModelFolder{}.path(), {.device = device, .weights = weights})};
    std::vector<float> logits;
    for (const std::vector<TokenId>& tokens : {std::vector<TokenId>{2, 9, 40, 7, 311, 5, 86, 120, 33, 400}, {99}}) {
      sequence.append(tokens);
      std::ranges::copy(sequence.logits(), std::back_inserter(logits));
    }
    return logits;
  };
  const std::vector<float> expected = logits_on(Device::cpu(), Weights::q4);
  const std::size_t vocabulary = expected.size() / 2;
  const double error_of_q4 = centred_error(expected, logits_on(Device::cpu(), Weights::f32), vocabulary);
  EXPECT_LT(centred_error(logits_on(GetParam(), Weights::q4), expected, vocabulary), error_of_q4 / 4);
}

TEST_P(BesideTheCpu, GeneratesTheSameTokensFromOneSeed) {
  GenerateOptions options{.max_tokens = 20,
                          .temperature = 0.9,
                          .top_p = 0.95,
                          .repetition_penalty = 1.2,
                          .seed = 5,
                          .end_tokens = std::vector<TokenId>{}};
  const std::vector<TokenId> expected = load(Device::cpu()).generate("iron", options).tokens;
  const LanguageModel model = load(GetParam());
  const auto samples_on_the_device = [&] {
    const Trace trace;
    EXPECT_EQ(model.generate("iron", options).tokens, expected);
    return trace.json().find("draw_token") != std::string::npos;
  };
  EXPECT_TRUE(samples_on_the_device());
  options.on_logits = [](const TokenChoice&) {};
  EXPECT_FALSE(samples_on_the_device());
}

TEST_P(BesideTheCpu, GeneratesTheSameTokensWhileTheCacheGrows) {
  const std::vector<TokenId> prompt{5, 6};
  const GenerateOptions options{.max_tokens = 520, .repetition_penalty = 1.5, .end_tokens = std::vector<TokenId>{}};
  EXPECT_EQ(load(GetParam()).generate(prompt, options).tokens, load(Device::cpu()).generate(prompt, options).tokens);
}

TEST_P(BesideTheCpu, GeneratesATokenInOneReplayAndOneWait) {
  for (const QueueCalls& calls : calls_for_later_tokens()) {
    EXPECT_EQ(calls.replays, 1);
    EXPECT_EQ(calls.commands, 0);
    EXPECT_EQ(calls.fences, 1);
    EXPECT_EQ(calls.waits_for_others, 0);
  }
}

// A trace has a Graph's commands submitted one by one, which shows them.
TEST_P(BesideTheCpu, SendsBackOnlyTheChoiceAndTheFaultWordsOfTheLayersAndTheHead) {
  const Trace trace;
  for (const QueueCalls& calls : calls_for_later_tokens()) EXPECT_EQ(calls.bytes_to_host, 8U + 2 * 8U);
}

TEST_P(BesideTheCpu, TakesATokenWithoutMoreDeviceMemory) {
  Sequence sequence{load(GetParam())};
  sequence.reserve(5);
  const MemoryPool pool{GetParam()};
  pool.trim();
  pool.set_limit(0);
  EXPECT_THAT([] { Tensor::empty({1}); }, fails(ErrorCode::out_of_memory));
  EXPECT_NO_THROW({
    for (TokenId token = 0; token < 5; ++token) sequence.append(token);
    sequence.logits();
  });
  pool.set_limit({});
}

// CTest gives it a process of its own, in which no kernel is loaded yet.
TEST_P(BesideTheCpu, InspectsAModelWithoutCompiling) {
  const TemporaryFolder cache;
  const ScopedVariable variable{"INGOT_CACHE", cache.path().c_str()};
  EXPECT_GT(LanguageModel::inspect(data_path("models/llama"), {.device = GetParam()}).workspace_bytes, 0U);
  EXPECT_TRUE(std::filesystem::is_empty(cache.path()));
}

TEST_P(BesideTheCpu, CopiesATensorEitherWay) {
  const Tensor original = Tensor::from(std::array{1, 2, 3}, {3, 1}, Device::cpu());
  const Tensor copy = original.to(GetParam());
  original.write(std::array{0, 0, 0});
  EXPECT_EQ(copy.device(), GetParam());
  const Tensor back = transpose(copy).to(Device::cpu());
  EXPECT_EQ(back.device(), Device::cpu());
  EXPECT_EQ(back.shape(), (Shape{1, 3}));
  EXPECT_THAT(convert(back, ElementType::f32).to_vector(), ElementsAre(1, 2, 3));

  copy.to(GetParam()).write(std::array{4, 5, 6});
  EXPECT_THAT(copy.to_vector<int>(), ElementsAre(4, 5, 6));
  const Tensor packed = pack(Tensor::zeros({1, 1}), Weights::f32);
  EXPECT_THAT([&] { packed.to(Device::cpu()); }, fails(ErrorCode::invalid_argument, "packed"));
}

TEST_P(BesideTheCpu, ReportsAFailureBeforeACopyOnce) {
  const Tensor table = Tensor::from(std::array{7.0F}, {1, 1});
  const auto row = [&](int id) {
    return embedding(table, Tensor::from(std::array{id}, {1})).to(Device::cpu()).to_vector();
  };
  EXPECT_THAT([&] { row(5); }, fails(ErrorCode::invalid_argument, "id 5"));
  EXPECT_THAT(row(0), ElementsAre(7));
}

TEST_P(BesideTheCpu, NamesOperandsOnTwoDevices) {
  const Tensor here = Tensor::zeros({1});
  const Tensor there = here.to(Device::cpu());
  const auto names_both = fails(ErrorCode::invalid_argument, "cpu:0", GetParam().id(), "Tensor::to");
  EXPECT_THAT([&] { add(here, there); }, names_both);
  Program program{{{{1}}}, [](std::span<const Tensor> inputs) { return std::vector{inputs[0] + inputs[0]}; }};
  EXPECT_THAT([&] { program.run({there}); }, names_both);
}

}  // namespace
}  // namespace ingot::test
