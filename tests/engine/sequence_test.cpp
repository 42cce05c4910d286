#include <ingot/memory_pool.hpp>
#include <ingot/sequence.hpp>
#include <utility>

#include "models/devices.hpp"
#include "runtime/cpu/workers.hpp"
#include "runtime/faults.hpp"
#include "support/allocations.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;

class ASequence : public OnEveryDevice {
 protected:
  /// How far the sequence's logits are from those of a new one with these tokens.
  double distance_from(const std::vector<TokenId>& tokens) {
    Sequence fresh{model};
    fresh.append(tokens);
    return centred_error(sequence.logits(), fresh.logits(), model.info().vocabulary);
  }

  static constexpr double rounding = 1e-5;
  LanguageModel model = LanguageModel::load(data_path("models/llama"), {.weights = Weights::f32});
  Sequence sequence{model};
};

INSTANTIATE_ON_EVERY_DEVICE(ASequence);

TEST_P(ASequence, GeneratesInPartsWhatItDoesAtOnceAlsoAtTheEndOfItsCache) {
  const LanguageModel with_tokenizer = LanguageModel::load(ModelFolder{}.path(), {.weights = Weights::f32});
  const std::vector<TokenId> prompt(254, 9);
  std::vector<TokenId> expected = prompt;
  for (const TokenId token : with_tokenizer.generate(prompt, {.max_tokens = 5}).tokens) expected.push_back(token);
  sequence = Sequence{with_tokenizer};
  sequence.generate(prompt, {.max_tokens = 3});
  EXPECT_LT(distance_from({expected.begin(), expected.end() - 2}), rounding);
  sequence.generate({}, {.max_tokens = 1});
  sequence.generate({}, {.max_tokens = 1});
  EXPECT_THAT(sequence.tokens(), testing::ElementsAreArray(expected));
}

TEST_P(ASequence, ForgetsWhatIsTruncated) {
  sequence.append({});
  sequence.append({5, 6, 7, 8, 9});
  sequence.logits();
  sequence.truncate(2);
  EXPECT_LT(distance_from({5, 6}), rounding);
  sequence.append(100);
  EXPECT_THAT(sequence.tokens(), ElementsAre(5, 6, 100));
  EXPECT_LT(distance_from({5, 6, 100}), rounding);
  EXPECT_THAT([&] { sequence.truncate(4); }, fails(ErrorCode::invalid_argument, "3", "4"));
  sequence.truncate(0);
  EXPECT_THAT([&] { sequence.logits(); }, fails(ErrorCode::invalid_argument, "empty"));
}

TEST_P(ASequence, KeepsItsLogitsWhenTheCacheGrows) {
  sequence.append(std::vector{5, 6, 7});
  sequence.reserve(600);
  EXPECT_LT(distance_from({5, 6, 7}), rounding);
}

TEST_P(ASequence, CanAppendItsOwnTokens) {
  sequence.append(std::vector(200, 9));
  sequence.append(sequence.tokens());
  EXPECT_LT(distance_from(std::vector(400, 9)), rounding);
}

TEST_P(ASequence, IsUnchangedByARefusedAppend) {
  sequence.append(5);
  EXPECT_THAT([&] { sequence.append(std::vector(600, 1)); }, fails(ErrorCode::context_full, "601", "600"));
  EXPECT_THAT([&] { sequence.reserve(601); }, fails(ErrorCode::context_full, "601", "600"));
  EXPECT_THAT(([&] { sequence.append(std::vector{1, 437}); }), fails(ErrorCode::invalid_argument, "437"));
  EXPECT_THAT([&] { sequence.append(-1); }, fails(ErrorCode::invalid_argument, "-1"));
  EXPECT_LT(distance_from({5}), rounding);
}

/// With a prompt that is an odd number of tokens longer than a chunk.
class ALongSequence : public ASequence {
 protected:
  ALongSequence() {
    model = LanguageModel::load(ModelFolder{"llama", {{"max_position_embeddings", 4096}}}.path(),
                                {.weights = Weights::f32});
    sequence = Sequence{model};
    for (std::int64_t i = 0; i < longest_chunk + 3; ++i) prompt.push_back(static_cast<TokenId>(i * i % 437));
  }

  std::int64_t longest_chunk = GetParam() == Device::cpu() ? 512 : 2048;
  std::vector<TokenId> prompt;
};

INSTANTIATE_ON_EVERY_DEVICE(ALongSequence);

TEST_P(ALongSequence, PredictsEachTokenOnceHoweverItIsCut) {
  std::vector<std::uint64_t> reports;
  std::vector<float> logits;
  const auto keep = [&](const Prediction& next) {
    EXPECT_EQ(next.position * model.info().vocabulary, std::ssize(logits));
    logits.insert(logits.end(), next.logits.begin(), next.logits.end());
  };
  const Monitor monitor{.on_progress = [&](const Progress& progress) { reports.push_back(progress.done); }};
  sequence.append(prompt, {.on_prediction = keep, .monitor = monitor});
  EXPECT_THAT(sequence.tokens(), testing::ElementsAreArray(prompt));
  EXPECT_TRUE(reports.size() > 2 && reports.front() == 0 && reports.back() == prompt.size());
  const std::vector<float> at_once = std::exchange(logits, {});

  sequence.truncate(0);
  sequence.append(std::span{prompt}.first(longest_chunk), {.on_prediction = keep});
  sequence.append(std::span{prompt}.last(3), {.on_prediction = keep});
  EXPECT_LT(centred_error(at_once, logits, model.info().vocabulary), rounding);

  sequence.truncate(0);
  reports.clear();
  sequence.append(prompt, {.monitor = monitor});
  EXPECT_THAT(reports, ElementsAre(0, longest_chunk, longest_chunk + 3));
}

TEST_P(ALongSequence, KeepsWhatItReadBeforeACancellation) {
  Cancellation cancellation;
  const auto cancel_midway = [&](const Progress& progress) {
    if (progress.done > 0) cancellation.cancel();
  };
  const AppendOptions options{.monitor = {.on_progress = cancel_midway, .cancellation = &cancellation}};
  EXPECT_THAT([&] { sequence.append(prompt, options); }, fails(ErrorCode::cancelled, "prompt"));
  EXPECT_LT(sequence.size(), std::ssize(prompt));
  prompt.resize(sequence.size());
  EXPECT_LT(distance_from(prompt), rounding);
}

TEST_P(ALongSequence, TakesTheMemoryThatInspectPredicts) {
  const ModelFolder folder{"llama", {{"max_position_embeddings", longest_chunk + 3}}};
  const auto bytes_in_use = [] { return MemoryPool{GetParam()}.statistics().in_use; };
  const ModelInfo info = LanguageModel::inspect(folder.path());
  const std::uint64_t before = bytes_in_use();
  Sequence full{LanguageModel::load(folder.path())};
  full.reserve(info.context);
  full.append(std::span{prompt}.first(longest_chunk));
  full.logits();
  const std::uint64_t fault_words = GetParam() == Device::cpu() ? 0 : 3 * sizeof(runtime::Fault);  // One a pass.
  EXPECT_EQ(bytes_in_use() - before - fault_words, info.weight_bytes + info.cache_bytes + info.workspace_bytes);
}

TEST(ASequenceOnTheCpu, TakesATokenInAParallelRegionForTheLayersAndOneForTheHeadAndAllocatesNothing) {
  Sequence sequence{LanguageModel::load(data_path("models/llama"), {.device = Device::cpu(), .weights = Weights::f32})};
  sequence.reserve(200);
  const std::uint64_t regions = cpu::Workers::shared().regions_run();
  const auto take_tokens = [&] {
    for (TokenId token = 0; token < 200; ++token) {
      sequence.append(token);
      sequence.logits();
    }
  };
  EXPECT_EQ(allocations_during(take_tokens), 0U);
  EXPECT_EQ(cpu::Workers::shared().regions_run() - regions, 2 * 200U);
}

}  // namespace
}  // namespace ingot::test
