// Against sentence-transformers, on the cases of tests/reference/embeddings.py.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <ingot/ingot.hpp>
#include <numeric>
#include <thread>

#include "models/devices.hpp"
#include "support/environment.hpp"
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
  std::array<std::jthread, 3> threads;
  for (std::size_t first = 0; first < 3; ++first) {
    threads.at(first) = std::jthread([&, first] {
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

TEST_F(TinyEmbedder, CutsTokensAndAVeryLongTextAsItCutsAnyOther) {
  const EmbedOptions cutting{.reading = {.truncate = true}};
  const auto expected = embedder.embed({long_text}, cutting).vectors;
  EXPECT_EQ(embedder.embed_tokens({Tokenizer::load(folder.path()).encode(long_text)}, cutting).vectors, expected);
  while (long_text.size() < 200'000) long_text += "é" + long_text;
  EXPECT_EQ(embedder.embed({long_text}, cutting).vectors, expected);
}

TEST_F(TinyEmbedder, ReadsItsLimitUnderTheOlderNameOfItsFile) {
  std::filesystem::rename(folder / "sentence_bert_config.json", folder / "sentence_xlm-roberta_config.json");
  EXPECT_EQ(Embedder::load(folder.path()).info().context, 150);
}

TEST_F(TinyEmbedder, RefusesASnapshotThatWasCachedWithoutItsModules) {
  const ScopedVariable online{"HF_HUB_OFFLINE", "0"};
  const TemporaryFolder cache;
  const auto snapshot = cache / "models--acme--tiny" / "snapshots" / std::string(40, 'a');
  create_directories(snapshot);
  std::filesystem::copy(SeededFolder{"granite"}.path(), snapshot);
  EXPECT_THAT([&] { Embedder::load(snapshot); }, fails(ErrorCode::bad_file, "modules.json", "embeds"));
  write_file(cache / "models--acme--tiny" / ".no_exist" / snapshot.filename() / "modules.json", "");
  EXPECT_EQ(Embedder::load(snapshot).dimensions(), 32);
}

TEST(SentenceSettings, AreThoseOfSentenceTransformersForADecoderWithoutItsFiles) {
  const auto vector_of = [](const TemporaryFolder& folder) {
    return Embedder::load(folder.path()).embed({"the tin"}, {.normalize = true}).vectors.at(0);
  };
  const SentenceFolder with_files{"decoder"};
  const auto near = [&] { return testing::Pointwise(testing::FloatNear(1e-6F), vector_of(with_files)); };
  EXPECT_THAT(vector_of(SeededFolder{"granitemoe", {{"architectures", {"GraniteMoeForCausalLM"}}}}), near());
  write_file(with_files / "1_Pooling/config.json", R"({"pooling_mode": "mean"})");
  EXPECT_THAT(vector_of(SeededFolder{"granitemoe", {{"architectures", {"GraniteMoeModel"}}}}), near());
}

TEST(SentenceSettings, AreRefusedByNameIfTheyWouldChangeTheVectors) {
  const std::vector<std::tuple<std::string, std::string, Json>> settings{
      {"sentence_bert_config.json", "processor_kwargs", {{"do_lower_case", false}}},
      {"sentence_bert_config.json", "modality_config", {{"text", {{"method_output_name", "pooler_output"}}}}},
      {"2_Normalize/config.json", "module_input_name", "token_embeddings"}};
  for (const auto& [file, key, value] : settings) {
    const SentenceFolder folder{"mean"};
    write_file(folder / file, Json{{key, value}}.dump());
    EXPECT_THAT([&] { Embedder::load(folder.path()); }, fails(ErrorCode::unsupported, key));
  }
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
  EXPECT_THAT([&] { embedder.embed_tokens({{2, 437, 3}}); }, fails(ErrorCode::invalid_argument, "437"));
  EXPECT_THAT([&] { embedder.embed_tokens({{9, 8}}); }, fails(ErrorCode::invalid_argument, "another tokenizer"));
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
  EXPECT_THAT(ranking.order, testing::UnorderedElementsAre(0, 1, 2, 3));
  EXPECT_TRUE(
      std::ranges::is_sorted(ranking.order, std::greater{}, [&](std::size_t i) { return ranking.scores.at(i); }));
}

}  // namespace
}  // namespace ingot::test
