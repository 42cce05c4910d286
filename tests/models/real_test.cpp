// Against transformers, on the models of tests/reference/real_models.py.
#include <gtest/gtest.h>

#include <ingot/hub.hpp>
#include <ingot/safetensors.hpp>
#include <ingot/sequence.hpp>

#include "models/devices.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

void expect_parity(const std::string& name) {
  const Capabilities& device = Device::current().capabilities();
  const bool is_slow = Device::current() != Device::cpu() && !device.is_gpu;
  const Json reference = read_json(data_path("models/real.json"));
  const Json& expected = reference.at("cases").at(name);
  const auto prompt = reference.at("prompt").get<std::string>();
  const auto ids = expected.at("ids").get<std::vector<TokenId>>();
  const auto step = reference.at("token_step").get<std::size_t>();
  const Tensor expected_logits = load_tensors(data_path("models/real.safetensors")).at(name);

  const auto error_of = [&](const LanguageModel& model) {
    std::vector<float> logits;
    const auto keep_some = [&](const Prediction& next) {
      for (std::size_t token = 0; token < next.logits.size(); token += step) logits.push_back(next.logits[token]);
    };
    Sequence{model}.append(ids, {.on_prediction = keep_some});
    return centred_error(logits, expected_logits.to_vector(), expected_logits.shape()[1]);
  };

  const auto folder = pull(name);
  const auto model = LanguageModel::load(folder, {.weights = Weights::f32});
  EXPECT_EQ(model.tokenizer().encode(prompt), ids);
  EXPECT_LT(error_of(model), 1e-4);
  auto greedy = expected.at("greedy").get<std::vector<TokenId>>();
  if (is_slow) greedy.resize(8);
  EXPECT_EQ(model.generate(prompt, {.max_tokens = is_slow ? 8 : 64}).tokens, greedy);
  EXPECT_LT(error_of(LanguageModel::load(folder, {.weights = Weights::bf16})),
            2 * expected.at("bf16_error").get<double>());
}

using RealModel = OnEveryDevice;
INSTANTIATE_ON_EVERY_DEVICE(RealModel);

TEST_P(RealModel, Gpt2MatchesTransformers) { expect_parity("openai-community/gpt2"); }

TEST_P(RealModel, SmolLm2MatchesTransformers) { expect_parity("HuggingFaceTB/SmolLM2-135M-Instruct"); }

}  // namespace
}  // namespace ingot::test
