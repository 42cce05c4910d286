#include <ingot/language_model.hpp>
#include <ingot/sequence.hpp>
#include <ingot/trace.hpp>

#include "metal/fixture.hpp"
#include "ops/gpu/aligned_model.hpp"
#include "support/environment.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

LanguageModel load_f32(const ModelFolder& folder, Device device) {
  return LanguageModel::load(folder.path(), {.device = device, .weights = Weights::f32});
}

/// At each token of a prompt, and of a few more that come one at a time.
std::vector<float> all_logits(const LanguageModel& model) {
  std::vector<float> logits;
  const auto keep = [&](std::span<const float> row) { logits.insert(logits.end(), row.begin(), row.end()); };
  std::vector<TokenId> prompt(41);
  for (TokenId i = 0; TokenId & token : prompt) token = 7 * i++ + 2;
  Sequence sequence{model};
  sequence.append(prompt, {.on_prediction = [&](const Prediction& next) { keep(next.logits); }});
  for (const TokenId token : {5, 99, 300}) {
    sequence.append(token);
    keep(sequence.logits());
  }
  return logits;
}

class MetalModel : public testing::TestWithParam<const char*> {
  ScopedVariable path_{"INGOT_GPU_PATH", GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, MetalModel, testing::Values("tuned", "portable"),
                         [](const auto& test) { return test.param; });

void expect_logits_of_the_cpu(const ModelFolder& folder) {
  const std::vector<float> expected = all_logits(load_f32(folder, Device::cpu()));
  const std::int64_t before = counters().dispatches;
  const std::vector<float> actual = all_logits(load_f32(folder, Device::get("metal:0")));
  EXPECT_GT(counters().dispatches, before);
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) ASSERT_NEAR(actual[i], expected[i], 1e-4) << i;
}

TEST_P(MetalModel, GivesTheLogitsOfTheCpu) {
  for (const char* name : {"gpt2", "llama", "qwen2", "qwen3", "mistral", "gemma3"}) {
    SCOPED_TRACE(name);
    expect_logits_of_the_cpu(ModelFolder{name});
  }
}

TEST(MetalModels, GiveTheLogitsOfTheCpuThroughEveryTunedKernel) {
  const ScopedVariable path{"INGOT_GPU_PATH", "tuned"};
  expect_logits_of_the_cpu(AlignedModel{});  // From here on, no kernel runs only to be checked against its twin.
  for (const char* family : llama_and_later) {
    SCOPED_TRACE(family);
    const Trace trace;
    expect_logits_of_the_cpu(AlignedModel{family});
    for (const char* kernel : {"multiply_row", "multiply_matrices", "attend_token"}) {
      EXPECT_THAT(trace.json(), testing::HasSubstr(kernel));
    }
  }
}

TEST_P(MetalModel, GeneratesATokenWithAFewCommandBuffers) {
  const LanguageModel model = load_f32(ModelFolder{}, Device::get("metal:0"));
  const auto cost_of = [&](int tokens) {
    const metal_double::Counters before = counters();
    const GenerateOptions options{.max_tokens = tokens, .end_tokens = std::vector<TokenId>{}};
    EXPECT_EQ(std::ssize(model.generate(std::array<TokenId, 2>{2, 3}, options).tokens), tokens);
    return std::pair{counters().dispatches - before.dispatches, counters().command_buffers - before.command_buffers};
  };
  constexpr int tokens = 40;
  cost_of(2);  // Tuned kernels are checked on first use.
  const auto [dispatches, command_buffers] = cost_of(tokens);
  EXPECT_GE(dispatches, 10 * tokens);
  EXPECT_LE(command_buffers, 3 * tokens);
}

}  // namespace
}  // namespace ingot::test
