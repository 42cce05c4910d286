// Batched requests against transformers, and the hybrid model against PyTorch: tests/reference/batched.py.
#include <gmock/gmock.h>

#include <ingot/engine.hpp>
#include <ingot/safetensors.hpp>
#include <ingot/sequence.hpp>
#include <ingot/trainable_model.hpp>

#include "engine/hybrid.hpp"
#include "models/devices.hpp"

namespace ingot::test {
namespace {

using Tokens = std::vector<TokenId>;

const Json& batched_reference() {
  static const Json contents = read_json(data_path("models/batched.json"));
  return contents;
}

std::vector<float> logprobs_in(const std::vector<ScoredToken>& tokens) {
  std::vector<float> logprobs(tokens.size());
  std::ranges::transform(tokens, logprobs.begin(), &ScoredToken::logprob);
  return logprobs;
}

auto near_all(const Json& expected) {
  return testing::Pointwise(testing::FloatNear(2e-4F), expected.get<std::vector<float>>());
}

using BatchedFamily = testing::TestWithParam<std::tuple<std::string, Device>>;

INSTANTIATE_TEST_SUITE_P(
    , BatchedFamily,
    testing::Combine(testing::Values("gpt2", "llama", "qwen2", "qwen3", "mistral", "gemma3", "hybrid"),
                     testing::ValuesIn(Device::enumerate())),
    [](const auto& test) { return std::get<0>(test.param) + '_' + name_of(std::get<1>(test.param)); });

// The prompts differ in length, share prefixes, cross a page, and outnumber the requests that run at once.
TEST_P(BatchedFamily, GivesTheGreedyTokensAndLogprobsOfItsReferenceInF32) {
  const auto& [name, device] = GetParam();
  Engine engine{LanguageModel::load(any_model_folder(name).path(), {.device = device, .weights = Weights::f32}),
                {.parallel = 3, .step_tokens = 48}};
  std::vector<Reply> replies;
  for (const Json& prompt : batched_reference().at("prompts")) {
    GenerateOptions options{.max_tokens = 8, .end_tokens = Tokens{}, .logprobs = 0};
    if (replies.empty()) options.prompt_logprobs = 0;
    replies.push_back(engine.submit({.tokens = prompt.get<Tokens>(), .generation = options}));
  }
  const Json& expected = batched_reference().at("models").at(name);
  for (std::size_t i = 0; i < replies.size(); ++i) {
    EXPECT_EQ(replies[i].wait().tokens, expected.at("tokens").at(i).get<Tokens>()) << i;
    EXPECT_THAT(logprobs_in(replies[i].wait().logprobs), near_all(expected.at("logprobs").at(i))) << i;
  }
  EXPECT_THAT(logprobs_in(replies[0].wait().prompt_logprobs), near_all(expected.at("prompt_logprobs")));
  EXPECT_GE(engine.statistics().cached_tokens, 64);
}

TEST(Penalties, GiveTheTokensOfTheirDefinition) {
  const auto model = LanguageModel::load(ModelFolder{}.path(), {.weights = Weights::f32});
  for (const Json& entry : batched_reference().at("penalties")) {
    Request request = Request::parse(entry.at("request").dump(), "", {.end_tokens = Tokens{}});
    const Tokens prompt = request.tokens.value_or(Tokens{});
    EXPECT_EQ(model.generate(prompt, request.generation).tokens, entry.at("tokens").get<Tokens>()) << entry;
    request.generation.on_logits = [](const TokenChoice&) {};
    EXPECT_EQ(model.generate(prompt, request.generation).tokens, entry.at("tokens").get<Tokens>()) << entry;
  }
}

class HybridModel : public testing::Test {
 protected:
  ModelFolder folder = any_model_folder("hybrid");
  LanguageModel model = LanguageModel::load(folder.path(), {.device = Device::cpu(), .weights = Weights::f32});
  Tokens tokens = batched_reference().at("prompts").at(1);
};

TEST_F(HybridModel, GivesTheSameLogitsInTrainingAsInGeneration) {
  std::vector<float> logits;
  const auto keep = [&](const Prediction& next) { std::ranges::copy(next.logits, std::back_inserter(logits)); };
  Sequence{model}.append(tokens, {.on_prediction = keep});
  const DeviceScope scope{Device::cpu()};
  const Tensor trained = TrainableModel::load(folder.path(), {.weights = Weights::f32})
                             .logits(Tensor::from(tokens, {1, std::ssize(tokens)}));
  EXPECT_LT(centred_error(trained.to_vector(), logits, model.info().vocabulary), 1e-5);
}

TEST_F(HybridModel, GoesBackToASnapshotWhenItIsTruncated) {
  Sequence sequence{model};
  sequence.append(tokens);
  sequence.truncate(67);
  std::uint64_t read = 0;
  const std::span logits = sequence.logits({.on_progress = [&](const Progress& progress) { read = progress.total; }});
  EXPECT_EQ(read, 3U);
  Sequence fresh{model};
  fresh.append(std::span{tokens}.first(67));
  EXPECT_THAT(logits, testing::ElementsAreArray(fresh.logits()));
}

TEST_F(HybridModel, ReadsOneTokenForEachFurtherTryOfALongReply) {
  Sequence sequence{model};
  sequence.append(tokens);
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const Generation reply =
        sequence.generate({}, {.max_tokens = 100, .temperature = 2, .seed = seed, .end_tokens = Tokens{}});
    EXPECT_EQ(reply.cached_tokens, std::ssize(tokens) - 1);
    sequence.truncate(std::ssize(tokens));
  }
}

/// Attends twice to the same keys and values, or to copies of them.
class TwoAttentions final : public Model {
 public:
  TwoAttentions(const Config& config, const Parameters& parameters)
      : embedding_{parameters.scope("in"), parameters.scope("out"), {50, 8}}, shares_{config.flag("shares", false)} {}

  ModelSizes sizes() const override { return {50, 128}; }
  Tensor head(const Tensor& hidden) const override { return embedding_.logits(hidden); }

  Tensor forward(const Tensor& tokens, Context& context) const override {
    const Tensor x = reshape(embedding_(tokens), {tokens.shape()[0], 1, 8});
    const Tensor again = shares_ ? x : x * 1.0F;
    return reshape(context.attend(context.attend(x, x, x), again, again), {tokens.shape()[0], 8});
  }

 private:
  TokenEmbedding embedding_;
  bool shares_;
};

TEST(SharedKeys, TakeOneCacheAndGiveTheSameLogits) {
  register_model("two_attentions", [](const Config& config, const Parameters& parameters) {
    return std::make_unique<TwoAttentions>(config, parameters);
  });
  const auto bytes_and_logits = [](bool shares) {
    const TemporaryFolder folder;
    write_file(folder / "config.json", Json{{"model_type", "two_attentions"}, {"shares", shares}}.dump());
    const auto model = LanguageModel::load(folder.path(), {.random_weights = true});
    Sequence sequence{model};
    sequence.append({1, 2, 3});
    sequence.append(4);
    const std::span logits = sequence.logits();
    return std::pair{model.info().cache_bytes, std::vector<float>{logits.begin(), logits.end()}};
  };
  const auto [bytes, logits] = bytes_and_logits(true);
  EXPECT_EQ(bytes_and_logits(false), std::pair(2 * bytes, logits));
}

}  // namespace
}  // namespace ingot::test
