#include <gmock/gmock.h>

#include <future>

#include "io/utf8.hpp"
#include "support/errors.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

// Written by tests/reference/tokenizer_ids.py, which also checks that no two cases have the same ids.
const Json& reference() {
  static const Json variants = io::read_json_object(data_path("tokenizers/variants.json"));
  return variants;
}

const Json& reference_case(std::size_t index) { return reference().at("cases").at(index); }

std::vector<Ids> encode_reference_texts(const Tokenizer& tokenizer) {
  std::vector<Ids> ids;
  for (const Json& text : reference().at("texts")) ids.push_back(tokenizer.encode(text.get<std::string>()));
  return ids;
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  for (std::size_t i = 0; i < count; ++i) result += text;
  return result;
}

using MatchesTransformers = testing::TestWithParam<std::size_t>;

TEST_P(MatchesTransformers, With) {
  const Json& expected = reference_case(GetParam());
  const Tokenizer tokenizer = edited_tokenizer(expected.at("edits"), expected.at("files"));
  const auto expected_ids = expected.at("ids").get<std::vector<Ids>>();
  EXPECT_EQ(encode_reference_texts(tokenizer), expected_ids);

  Ids joined;
  for (const Ids& ids : expected_ids) joined.insert(joined.end(), ids.begin(), ids.end());
  EXPECT_EQ(tokenizer.decode(joined, {.skip_special_tokens = true}), expected.at("decoded").get<std::string>());
}

INSTANTIATE_TEST_SUITE_P(Tokenizer, MatchesTransformers, testing::Range(std::size_t{0}, reference().at("cases").size()),
                         [](const auto& test) { return std::string{reference_case(test.param).at("name")}; });

TEST(Encode, LeavesOutTheTemplateWhenAsked) {
  const Tokenizer tokenizer = edited_tokenizer(Json::parse(R"({"/post_processor": {"type": "TemplateProcessing",
      "single": [{"SpecialToken": {"id": "s"}}, {"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "s"}}],
      "special_tokens": {"s": {"ids": [0]}}}})"));
  EXPECT_THAT(tokenizer.encode("</s>"), ElementsAre(0, 1, 0));
  EXPECT_THAT(tokenizer.encode("</s>", {.add_special_tokens = false}), ElementsAre(1));
}

TEST(Encode, GivesAPromptOneStartTokenAndNoClosingToken) {
  const Tokenizer tokenizer = edited_tokenizer(Json::parse(R"({"/post_processor": {"type": "TemplateProcessing",
      "single": [{"SpecialToken": {"id": "s"}}, {"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "e"}}],
      "special_tokens": {"s": {"ids": [0]}, "e": {"ids": [1]}}}})"));
  const TokenId a = tokenizer.find("a").value_or(0);
  EXPECT_THAT(tokenizer.encode("<s>a"), ElementsAre(0, 0, a, 1));
  EXPECT_THAT(tokenizer.encode_prompt("<s>a"), ElementsAre(0, a));
  EXPECT_THAT(tokenizer.encode_prompt("a"), ElementsAre(0, a));
  EXPECT_THAT(tokenizer.encode_prompt(""), ElementsAre(0));
}

TEST(Encode, KeepsSpecialTokensAsTextWhenAskedButStillFindsOtherAddedTokens) {
  const Tokenizer tokenizer = edited_tokenizer({{"/added_tokens/1/special", false}});
  const Ids ids = tokenizer.encode("<s>a</s>", {.parse_special_tokens = false});
  EXPECT_THAT(ids, Not(Contains(0)));
  EXPECT_EQ(ids.back(), 1);
  EXPECT_EQ(tokenizer.decode(ids), "<s>a</s>");
}

TEST(Encode, RefusesTextThatIsNotUtf8WithTheOffset) {
  const Tokenizer tokenizer = tiny_tokenizer();
  for (const char* text : {"né\xFF", "né\x80", "né\xC0\xAF", "né\xED\xA0\x80", "né\xF4\x90\x80\x80", "né\xE2\x82"}) {
    EXPECT_THAT([&] { tokenizer.encode(text); }, fails(ErrorCode::invalid_argument, "not UTF-8", "byte 3"));
  }
}

TEST(Encode, GivesTheSameIdsOnSeveralThreadsAtOnce) {
  const Tokenizer tokenizer = tiny_tokenizer();
  const auto expected = reference_case(0).at("ids").get<std::vector<Ids>>();
  std::vector<std::future<void>> threads(4);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int i = 0; i < 100; ++i) ASSERT_EQ(encode_reference_texts(tokenizer), expected);
    });
  }
}

// Quadratic time would be hours, which no test is given.
TEST(Encode, KeepsAllOfAMegabyteLongWord) {
  const Tokenizer tokenizer = edited_tokenizer({{"/normalizer", {{"type", "NFD"}}}});
  for (const std::string_view unit : {"ingot", " ", "\u0307\u0323"}) {
    const std::string text = repeated(unit, 1'000'000 / unit.size());
    EXPECT_EQ(tokenizer.decode(tokenizer.encode(text)).size(), text.size());
  }
}

TEST(Encode, TakesTheCharactersOfTokenizersForPunctuation) {
  const Tokenizer tokenizer = edited_tokenizer(Json::parse(R"({"/pre_tokenizer": {"type": "Sequence", "pretokenizers": [
      {"type": "Punctuation", "behavior": "Removed"}, {"type": "ByteLevel", "add_prefix_space": false}]}})"));
  std::string removed;
  for (char32_t code = 0; code < 0x20000; code = code == 0xD7FF ? 0xE000 : code + 1) {
    std::string character;
    append_code_point(character, code);
    if (tokenizer.encode(character).empty()) removed += character;
  }
  EXPECT_EQ(removed, read_file(data_path("tokenizers/punctuation.txt")));
}

TEST(Encode, MatchesAGroupThatRepeatsTooOftenForTheStackOfCompiledPatterns) {
  const std::string text = repeated("in", 20'000);
  EXPECT_EQ(edited_tokenizer(split_at("(?:i|n)+")).encode(text), tiny_tokenizer().encode(text));
}

TEST(Encode, ReportsAPatternThatBacktracksWithoutEnd) {
  const Tokenizer tokenizer = edited_tokenizer(split_at("(?:a+)+$"));
  EXPECT_THAT([&] { tokenizer.encode(repeated("a", 64) + '!'); }, fails(ErrorCode::unsupported, "pattern gave up"));
}

}  // namespace
}  // namespace ingot::test
