// Against sentence-transformers, on the cases of tests/reference/embeddings.py.
#include <gmock/gmock.h>

#include <ingot/ingot.hpp>
#include <numeric>
#include <thread>

#include "models/devices.hpp"
#include "support/errors.hpp"
#include "support/seeded_models.hpp"

namespace ingot::test {
namespace {

using Texts = std::vector<std::string>;

/// Those that differ only in what follows the model run on the CPU alone.
std::vector<std::tuple<std::string, Device>> sentence_cases() {
  std::vector<std::tuple<std::string, Device>> cases;
  for (const auto& [name, entry] : embedding_reference().at("cases").items()) {
    for (const Device device : Device::enumerate()) {
      if (device == Device::cpu() || entry.at("model") != "bert" || name == "mean") cases.emplace_back(name, device);
    }
  }
  return cases;
}

using SentenceModel = testing::TestWithParam<std::tuple<std::string, Device>>;
INSTANTIATE_TEST_SUITE_P(, SentenceModel, testing::ValuesIn(sentence_cases()), [](const auto& test) {
  return std::get<0>(test.param) + '_' + name_of(std::get<1>(test.param));
});

TEST_P(SentenceModel, GivesTheResultsOfSentenceTransformers) {
  const auto& [name, device] = GetParam();
  EXPECT_LT(embedding_error(SentenceFolder{name}.path(), name, {.device = device, .weights = Weights::f32}), 1e-4);
}

class TinyEmbedder : public testing::Test {
 protected:
  SentenceFolder folder{"mean"};
  Embedder embedder = Embedder::load(folder.path(), {.device = Device::cpu()});
  std::string long_text = embedding_reference().at("texts").back();
};

TEST_F(TinyEmbedder, GivesATextTheSameBitsAloneAmongOthersAndFromSeveralThreads) {
  Texts texts;
  for (std::size_t length = 0; length < 200; length += 7) texts.push_back(long_text.substr(0, length));
  const Embeddings together = embedder.embed(texts);
  std::vector<std::jthread> threads;
  for (std::size_t first = 0; first < 3; ++first) {
    threads.emplace_back([&, first] {
      for (std::size_t i = first; i < texts.size(); i += 3) {
        EXPECT_EQ(embedder.embed({texts[i]}).vectors.at(0), together.vectors.at(i)) << i;
      }
    });
  }
}

TEST_F(TinyEmbedder, RefusesATextThatIsTooLongUnlessAskedToCutIt) {
  EXPECT_THAT([&] { embedder.embed({"tin", long_text}); }, fails(ErrorCode::context_full, "text 2", "150"));
  EXPECT_EQ(embedder.embed({long_text}, {.reading = {.truncate = true}}).tokens, 150);
  const Reranker reranker = Reranker::load(SentenceFolder{"bert_scorer"}.path());
  EXPECT_THAT([&] { reranker.rank("tin", {"tin", long_text + long_text}); }, fails(ErrorCode::context_full, "text 2"));
  EXPECT_THAT([&] { reranker.rank(long_text + long_text, {"tin"}); }, fails(ErrorCode::context_full, "the query"));
}

TEST_F(TinyEmbedder, KeepsTheSpellingOfASpecialTokenAsText) {
  EXPECT_EQ(embedder.embed({"[SEP]"}).vectors, embedder.embed({"[ sep ]"}).vectors);
}

TEST_F(TinyEmbedder, ShortensAVectorAndKeepsItsLengthAtOne) {
  const std::vector<float> whole = embedder.embed({"tin"}).vectors.at(0);
  const std::vector<float> part = embedder.embed({"tin"}, {.dimensions = 5}).vectors.at(0);
  ASSERT_EQ(part.size(), 5U);
  EXPECT_NEAR(std::inner_product(part.begin(), part.end(), part.begin(), 0.0), 1, 1e-6);
  EXPECT_NEAR(part[4] / part[0], whole[4] / whole[0], 1e-5);
  EXPECT_THAT([&] { embedder.embed({"tin"}, {.dimensions = 33}); }, fails(ErrorCode::invalid_argument, "1 to 32"));
}

TEST_F(TinyEmbedder, TakesNoTextsAndNamesBadOnes) {
  EXPECT_TRUE(embedder.embed({}).vectors.empty());
  EXPECT_TRUE(Reranker::load(SentenceFolder{"bert_scorer"}.path()).rank("tin", {}).order.empty());
  EXPECT_THAT([&] { embedder.embed({"tin", "\xFF"}); }, fails(ErrorCode::invalid_argument, "text 2", "UTF-8"));
  EXPECT_THAT([&] { embedder.embed({"tin"}, {.prompt_name = "poem"}); }, fails(ErrorCode::invalid_argument, "poem"));
  EXPECT_THAT([&] { embedder.embed_tokens({{5, 437}}); }, fails(ErrorCode::invalid_argument, "437"));
  EXPECT_THAT([&] { embedder.embed_tokens({{}}); }, fails(ErrorCode::invalid_argument, "no token"));
}

TEST_F(TinyEmbedder, StopsWhenItIsCancelledAndThenGoesOn) {
  const auto cancel = [](const Progress& progress) {
    if (progress.done > 0) throw Error{ErrorCode::cancelled, "enough"};
  };
  const Texts texts(40, long_text.substr(0, 100));
  EXPECT_THAT([&] { embedder.embed(texts, {.reading = {.monitor = {.on_progress = cancel}}}); },
              fails(ErrorCode::cancelled, "enough"));
  EXPECT_EQ(embedder.embed(texts).vectors.back(), embedder.embed({texts[0]}).vectors.at(0));
}

TEST_F(TinyEmbedder, RefusesAModuleOrAModelOfAnotherKindByName) {
  EXPECT_THAT([&] { LanguageModel::load(folder.path()); }, fails(ErrorCode::unsupported, "embed"));
  EXPECT_THAT([&] { Reranker::load(folder.path()); }, fails(ErrorCode::unsupported, "architectures"));
  EXPECT_THAT([&] { Embedder::load(SentenceFolder{"bert_scorer"}.path()); }, fails(ErrorCode::unsupported, "pairs"));
  Json modules = read_json(folder / "modules.json");
  modules.back()["type"] = "sentence_transformers.models.LSTM";
  write_file(folder / "modules.json", modules.dump());
  EXPECT_THAT([&] { Embedder::load(folder.path()); }, fails(ErrorCode::unsupported, "LSTM"));
}

TEST(Reranking, OrdersTheDocumentsByTheirScores) {
  const Ranking ranking =
      Reranker::load(SentenceFolder{"bert_scorer"}.path()).rank("tin", {"the ingot", "fire", "the ingot", "école"});
  std::vector<float> ordered;
  for (const std::size_t index : ranking.order) ordered.push_back(ranking.scores.at(index));
  EXPECT_THAT(ranking.order, testing::UnorderedElementsAre(0, 1, 2, 3));
  EXPECT_TRUE(std::ranges::is_sorted(ordered, std::greater{}));
}

}  // namespace
}  // namespace ingot::test
