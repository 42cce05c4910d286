// `ingot embed` and `ingot rerank`, against the library.
#include <gmock/gmock.h>

#include <ingot/embedding.hpp>

#include "cli/program.hpp"
#include "support/seeded_models.hpp"

namespace ingot::test {
namespace {

class TextCommands : public testing::Test {
 protected:
  std::string input(const std::string& text) const {
    write_file(files / "texts", text);
    return "--input=" + (files / "texts").string();
  }

  TemporaryFolder files;
  SentenceFolder embedder{"first"};
  std::vector<std::string> texts{"the tin", "café \"fire\""};
};

TEST_F(TextCommands, EmbedGivesTheSameVectorsForEachWayOfSavingTheTexts) {
  const auto expected = Embedder::load(embedder.path(), {.device = Device::cpu()}).embed(texts, {"query"}).vectors;
  for (const char* saved : {"the tin\n\ncafé \"fire\"", "\xEF\xBB\xBFthe tin\r\n \r\ncafé \"fire\"\r\n\r\n",
                            "{\"id\": [1], \"text\": \"the tin\"}\n\n{\"text\": \"caf\\u00e9 \\\"fire\\\"\"}\n"}) {
    const Json result = ingot_json({"embed", embedder.path(), input(saved), "--prompt-name=query", "--device=cpu"});
    EXPECT_EQ(result.at("embeddings").get<std::vector<std::vector<float>>>(), expected) << saved;
    EXPECT_EQ(result.at("lines"), (Json{1, 3}));
  }
  const Outcome plain = run_ingot({"embed", embedder.path(), input("the tin"), "--prompt-name=query", "--device=cpu"});
  EXPECT_EQ(Json::parse(plain.out).get<std::vector<float>>(), expected[0]);
}

TEST_F(TextCommands, EmbedNamesTheLineThatItCannotTake) {
  const std::string too_long = "tin\n\n" + embedding_reference().at("texts").back().get<std::string>();
  const std::vector<std::pair<std::string, std::string>> faults{
      {too_long, "line 3 has"},
      {"tin\ncaf\xE9", "line 2"},
      {"{\"text\": \"a\"}\n{\"body\": \"b\"}", "line 2"},
      {"# Notes\n{\"text\": \"a\"}", "line 2: this is a record"},
      {R"(["a", "b"])", "one object"}};
  for (const auto& [text, cause] : faults) {
    const Outcome outcome = run_ingot({"embed", embedder.path(), input(text)});
    EXPECT_THAT(outcome, testing::FieldsAre(1, "", testing::HasSubstr(cause), testing::_));
  }
  EXPECT_EQ(ingot_json({"embed", embedder.path(), input(too_long), "--truncate"}).at("embeddings").size(), 2U);
}

TEST_F(TextCommands, RerankPrintsTheBestFirst) {
  const SentenceFolder reranker{"bert_scorer"};
  const Ranking expected = Reranker::load(reranker.path(), {.device = Device::cpu()}).rank("ingot", texts);
  const std::vector<std::string> words{"rerank", reranker.path(), "ingot", input(texts[0] + '\n' + texts[1]),
                                       "--device=cpu"};
  const Json result = ingot_json(words);
  EXPECT_EQ(result.at("scores").get<std::vector<float>>(), expected.scores);
  EXPECT_EQ(result.at("order"), Json(expected.order));
  const auto line_of = [&](std::size_t rank) {
    return "0\\.[0-9]{4}\t" + std::to_string(expected.order[rank] + 1) + '\t' + texts[expected.order[rank]] + '\n';
  };
  EXPECT_THAT(run_ingot(words).out, testing::MatchesRegex(line_of(0) + line_of(1)));
}

TEST_F(TextCommands, SayWhatAnEncoderIsFor) {
  const std::string out = "--out=" + (files / "out").string();
  input("the tin");
  for (const Outcome& outcome : {run_ingot({"run", embedder.path(), "tin"}),
                                 run_ingot({"train", embedder.path(), "--data", files / "texts", out})}) {
    EXPECT_THAT(outcome, testing::FieldsAre(1, "", testing::HasSubstr("encoder"), testing::_));
  }
}

}  // namespace
}  // namespace ingot::test
