// Attention within models: its dropout, and the heads that it takes.
#include <ingot/language_model.hpp>
#include <ingot/trainable_model.hpp>

#include "models/devices.hpp"
#include "support/errors.hpp"
#include "support/models.hpp"

namespace ingot::test {
namespace {

/// Only attention has dropout.
Json with_rate(const std::string& family, double rate) {
  if (family == "gpt2") return {{"attn_pdrop", rate}, {"embd_pdrop", 0}, {"resid_pdrop", 0}};
  return {{"attention_dropout", rate}};
}

/// A step of training, with one seed for each of the rows, or another pass with none.
Tensor logits_of(const TrainableModel& model, const std::vector<std::int32_t>& tokens,
                 const std::vector<std::uint64_t>& seeds) {
  const std::int64_t rows = std::max<std::int64_t>(1, std::ssize(seeds));
  return model.logits(Tensor::from(tokens, {rows, std::ssize(tokens) / rows}),
                      {.seeds = seeds.empty() ? Tensor{} : Tensor::from(seeds, {rows})});
}

using ModelAttention = OnEveryDevice;

INSTANTIATE_ON_EVERY_DEVICE(ModelAttention);

TEST_P(ModelAttention, DropsWeightsAtTheRateOfTheConfigAndOnlyInTraining) {
  const std::vector<std::int32_t> tokens{5, 6, 7, 8};
  for (const std::string family : {"gpt2", "llama", "mistral", "qwen2", "qwen3", "gemma3"}) {
    SCOPED_TRACE(family);
    const auto whole = TrainableModel::load(ModelFolder{family, with_rate(family, 0)}.path());
    const auto dropping = TrainableModel::load(ModelFolder{family, with_rate(family, 0.5)}.path());
    const std::vector<float> expected = logits_of(whole, tokens, {}).to_vector();
    EXPECT_EQ(logits_of(whole, tokens, {1}).to_vector(), expected);
    EXPECT_EQ(logits_of(dropping, tokens, {}).to_vector(), expected);
    EXPECT_NE(logits_of(dropping, tokens, {1}).to_vector(), expected);
    EXPECT_NE(logits_of(dropping, tokens, {1}).to_vector(), logits_of(dropping, tokens, {2}).to_vector());
  }
}

TEST_P(ModelAttention, DropsTheSameWeightsOfASequenceInAnyBatchAndWithAnyPadding) {
  const auto model =
      TrainableModel::load(ModelFolder{"llama", with_rate("llama", 0.5)}.path(), {.weights = Weights::f32});
  const Tensor batch = logits_of(model, {1, 2, 3, 4, 5, 6, 7, 8, 0, 0}, {11, 12});
  EXPECT_THAT(slice(slice(batch, 0, 1, 2), 1, 0, 3).to_vector(),
              testing::Pointwise(testing::FloatNear(1e-4F), logits_of(model, {6, 7, 8}, {12}).to_vector()));
}

TEST_P(ModelAttention, RefusesTheSameHeadsForTrainingAndForRunning) {
  for (const auto& [changes, limit] :
       {std::pair<Json, std::string>{{{"head_dim", 1024}}, "at most 512"},
        {{{"num_attention_heads", 129}, {"num_key_value_heads", 1}, {"head_dim", 2}}, "at most 128"}}) {
    const ModelFolder folder{"llama", changes};
    std::filesystem::remove(folder / "model.safetensors");
    EXPECT_THAT([&] { TrainableModel::load(folder.path()); }, fails(ErrorCode::unsupported, limit));
    EXPECT_THAT([&] { LanguageModel::inspect(folder.path()); }, fails(ErrorCode::unsupported, limit));
  }
}

}  // namespace
}  // namespace ingot::test
