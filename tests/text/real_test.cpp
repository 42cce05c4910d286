#include <gtest/gtest.h>

#include <algorithm>
#include <ingot/hub.hpp>
#include <ingot/tokenizer.hpp>

#include "io/json.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

// real.json is written by tests/reference/tokenizer_ids.py.
void expect_reference_ids(const std::string& model) {
  const io::Json reference = io::read_json_object(data_path("tokenizers/real.json"));
  const auto texts = reference.at("texts").get<std::vector<std::string>>();
  const io::Json& cases = reference.at("cases");
  const auto expected = std::ranges::find(cases, model, [](const io::Json& entry) { return entry.value("name", ""); });
  ASSERT_NE(expected, cases.end());

  const Tokenizer tokenizer = Tokenizer::load(pull(model, {.weights = false}));
  EXPECT_EQ(tokenizer.size(), expected->at("size").get<std::int64_t>());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(tokenizer.encode(texts[i]), expected->at("ids").at(i).get<std::vector<TokenId>>()) << texts[i];
  }
}

TEST(RealTokenizer, Gpt2GivesTheIdsOfTokenizers) { expect_reference_ids("openai-community/gpt2"); }

TEST(RealTokenizer, SmolLm2GivesTheIdsOfTokenizers) { expect_reference_ids("HuggingFaceTB/SmolLM2-135M-Instruct"); }

}  // namespace
}  // namespace ingot::test
