#include <ingot/sequence.hpp>

#include "models/devices.hpp"
#include "runtime/cpu/workers.hpp"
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

TEST_P(ASequence, KeepsWhatItReadBeforeACancellation) {
  Cancellation cancellation;
  const auto cancel_midway = [&](const Progress& progress) {
    if (progress.done > 0) cancellation.cancel();
  };
  const AppendOptions options{.monitor = {.on_progress = cancel_midway, .cancellation = &cancellation}};
  EXPECT_THAT([&] { sequence.append(std::vector(590, 3), options); }, fails(ErrorCode::cancelled, "prompt"));
  EXPECT_LT(sequence.size(), 590);
  EXPECT_LT(distance_from(std::vector(sequence.size(), 3)), rounding);
}

TEST(ASequenceOnTheCpu, TakesATokenInOneParallelRegionAndAllocatesNothing) {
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
  EXPECT_EQ(cpu::Workers::shared().regions_run() - regions, 200U);
}

}  // namespace
}  // namespace ingot::test
