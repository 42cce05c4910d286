// Against transformers, on the models of tests/reference/real_models.py and embeddings.py.
#include <gtest/gtest.h>

#include <algorithm>
#include <ingot/hub.hpp>
#include <ingot/safetensors.hpp>
#include <ingot/sequence.hpp>

#include "models/devices.hpp"
#include "support/seeded_models.hpp"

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

// Two experts may tie for a token, which then differs wholly. The median sets that aside.
TEST(RealMixture, GraniteMatchesTransformersAtTheMedianPosition) {
  const std::string name = "ibm-granite/granite-3.1-1b-a400m-instruct";
  const Json reference = read_json(data_path("models/real.json"));
  const std::vector<TokenId> ids = reference.at("cases").at(name).at("ids");
  const std::vector<float> expected = load_tensors(data_path("models/real.safetensors")).at(name).to_vector();
  const auto model = LanguageModel::load(pull(name), {.weights = Weights::f32});
  EXPECT_EQ(model.tokenizer().encode(reference.at("prompt").get<std::string>()), ids);

  const std::size_t step = reference.at("token_step");
  std::vector<double> errors;
  const auto compare = [&](const Prediction& next) {
    std::vector<float> logits;
    for (std::size_t token = 0; token < next.logits.size(); token += step) logits.push_back(next.logits[token]);
    const std::size_t width = logits.size();
    errors.push_back(centred_error(logits, std::span{expected}.subspan(errors.size() * width, width), width));
  };
  Sequence{model}.append(ids, {.on_prediction = compare});
  std::ranges::sort(errors);
  RecordProperty("error", testing::PrintToString(errors.at(errors.size() / 2)));
  EXPECT_LT(errors.at(errors.size() / 2), 1e-4);
}

using RealEncoder = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, RealEncoder,
                         testing::Values("sentence-transformers/all-MiniLM-L6-v2",
                                         "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
                                         "intfloat/e5-small-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"));

TEST_P(RealEncoder, MatchesSentenceTransformers) {
  const auto folder = pull(GetParam(), {.embeds = true});
  if (const Json& ids = embedding_reference().at("ids"); ids.contains(GetParam())) {
    EXPECT_EQ(Json(Tokenizer::load(folder).encode(embedding_reference().at("texts").at(3).get<std::string>())),
              ids.at(GetParam()));
  }
  const double error = embedding_error(folder, GetParam(), {.weights = Weights::f32});
  RecordProperty("error", testing::PrintToString(error));
  EXPECT_LT(error, 1e-4);
}

}  // namespace
}  // namespace ingot::test
