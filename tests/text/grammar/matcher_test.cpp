#include <nlohmann/json.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "text/grammar/combine.hpp"
#include "text/grammar/expect.hpp"
#include "text/grammar/recognizer.hpp"
#include "text/grammar/walk.hpp"

namespace ingot::test {
namespace {

using grammar::Matcher;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Not;

// With tokens around the longest that a mask takes by their length, and some that cross JSON's punctuation.
Tokenizer test_tokenizer(const std::string& family) {
  auto file = nlohmann::json::parse(read_file(data_path("tokenizers") / family / "tokenizer.json"));
  std::int64_t id = Tokenizer::load(data_path("tokenizers") / family).size();
  for (const std::string& content : {repeated("x", 15), repeated("x", 16), repeated("x", 17), repeated("鉄", 16),
                                     std::string{R"(x",")"}, std::string{R"("})"}, std::string{"x</think>{"}}) {
    file["added_tokens"].push_back({{"id", id++}, {"content", content}, {"special", false}, {"normalized", false}});
  }
  const TemporaryFolder folder;
  write_file(folder / "tokenizer.json", file.dump());
  return Tokenizer::load(folder.path());
}

TokenId id_of(const Tokenizer& tokenizer, std::string_view spelling) { return tokenizer.find(spelling).value_or(-1); }

std::vector<TokenId> allowed_one_by_one(const Grammar& grammar, const Tokenizer& tokenizer, const std::string& text) {
  grammar::Recognizer recognizer{grammar::root_of(grammar)};
  EXPECT_TRUE(recognizer.read(text));
  std::vector<TokenId> tokens;
  for (TokenId token = 0; token < tokenizer.size(); ++token) {
    const bool fits = recognizer.step(recognizer.current(), tokenizer.bytes(token)) != grammar::Recognizer::dead;
    if (fits && !tokenizer.is_special(token)) tokens.push_back(token);
  }
  return tokens;
}

TEST(Matcher, AMaskHasJustTheTokensThatFitOneByOne) {
  const std::vector grammars{
      Grammar::json(),
      Grammar::json_schema(R"({"type": "array", "minItems": 9, "items": {"type": "string", "maxLength": 19}})"),
      Grammar::json_schema(R"({"type": "string", "pattern": "\\d", "minLength": 20, "maxLength": 40})"),
      Grammar::regex("[a-z 鉄]{50,60}!"),
      Grammar::regex(R"((.{0,3}|[x-z]{17})\n(\w+ ?){1,20})"),
      Grammar::gbnf(R"(root ::= ([(] root [)] | [^()]{3,5})+)"),
      grammar::sequence({grammar::text_through("</think>"), Grammar::json()}),
      grammar::sequence({grammar::text_without({"<a", "{"}), Grammar::regex("(<a)?x")}),
      grammar::text_without({"xx"}),
  };
  for (const char* family : {"qwen", "mistral"}) {
    const Tokenizer tokenizer = test_tokenizer(family);
    for (unsigned seed = 0; seed < 2 * grammars.size(); ++seed) {
      const Grammar& grammar = grammars[seed / 2];
      Matcher matcher{grammar, tokenizer, {.continues = true}};
      std::mt19937 random{seed};
      std::string text;
      for (int step = 0; step < 60; ++step) {
        const std::vector<TokenId> tokens = allowed_tokens(matcher, tokenizer.size() + 40);
        ASSERT_EQ(tokens, allowed_one_by_one(grammar, tokenizer, text)) << seed << text;
        if (tokens.empty()) break;
        const TokenId token = tokens[random() % tokens.size()];
        matcher.accept(token);
        text += tokenizer.bytes(token);
      }
    }
  }
}

TEST(Matcher, ALongTokenIsAllowedJustWhileItFits) {
  const Tokenizer tokenizer = test_tokenizer("qwen");
  for (const char* pattern : {".{0,30}", "[x鉄]{0,30}"}) {
    Matcher matcher{Grammar::regex(pattern), tokenizer, {}};
    for (int room = 30; room > 0; --room) {
      const std::vector<TokenId> tokens = allowed_tokens(matcher, tokenizer.size());
      for (const auto& [letter, length] : {std::pair{"x", 15}, {"x", 16}, {"x", 17}, {"鉄", 16}}) {
        EXPECT_EQ(std::ranges::count(tokens, id_of(tokenizer, repeated(letter, length))), length <= room ? 1 : 0)
            << pattern << room;
      }
      matcher.accept(id_of(tokenizer, "x"));
    }
  }
}

TEST(Matcher, EndTokensComeJustAtTheEndAndSpecialOnesOnlyIfSpelled) {
  const Tokenizer tokenizer = test_tokenizer("mistral");
  const TokenId calls = id_of(tokenizer, "[TOOL_CALLS]");
  const TokenId end = id_of(tokenizer, "</s>");
  const TokenId ordinary_end = id_of(tokenizer, "user");
  const Grammar grammar = Grammar::regex(R"(\[TOOL_CALLS\]|\[INST\]|</s>|user)");
  Matcher matcher{grammar, tokenizer, {.end_tokens = {end, ordinary_end}, .spelled_tokens = {calls}}};
  EXPECT_THAT(allowed_tokens(matcher, tokenizer.size()),
              AllOf(Contains(calls), Not(Contains(end)), Not(Contains(ordinary_end)),
                    Not(Contains(id_of(tokenizer, "[INST]")))));
  matcher.accept(calls);
  EXPECT_THAT(allowed_tokens(matcher, tokenizer.size()), ElementsAre(end, ordinary_end));
  EXPECT_THAT(allowed_tokens(matcher, 32), ElementsAre(end));
}

TEST(Matcher, TheFirstTokenLosesItsSpaceAsInDecoding) {
  const Tokenizer tokenizer = test_tokenizer("mistral");
  const TokenId spaced = id_of(tokenizer, "▁user");
  const Grammar grammar = Grammar::regex("(user)*");
  Matcher continuing{grammar, tokenizer, {.continues = true}};
  EXPECT_THAT(allowed_tokens(continuing, tokenizer.size()), Not(Contains(spaced)));
  Matcher matcher{grammar, tokenizer, {}};
  EXPECT_THAT(allowed_tokens(matcher, tokenizer.size()), Contains(spaced));
  matcher.accept(spaced);
  EXPECT_THAT(allowed_tokens(matcher, tokenizer.size()), Not(Contains(spaced)));
}

TEST(Matcher, GoesOnFromGivenBytesAndOnlyClearsBits) {
  const Tokenizer tokenizer = test_tokenizer("qwen");
  const Grammar grammar = Grammar::gbnf(R"(root ::= "iron " ("a" | "b" | "c" endless)  endless ::= "d" endless)");
  EXPECT_FALSE(Matcher(grammar, tokenizer, {}).accept("tin"));
  Matcher matcher{grammar, tokenizer, {}};
  ASSERT_TRUE(matcher.accept("iron "));
  EXPECT_THAT(allowed_tokens(matcher, tokenizer.size()), ElementsAre(id_of(tokenizer, "a"), id_of(tokenizer, "b")));
  std::vector<std::uint32_t> none(20);
  matcher.mask(none);
  EXPECT_THAT(none, testing::Each(0));
  EXPECT_THAT([&] { matcher.accept(id_of(tokenizer, "c")); }, fails(ErrorCode::invalid_argument, "cannot come next"));
}

TEST(Matcher, SaysSoIfNoTokenCanComeNext) {
  const Tokenizer tokenizer = test_tokenizer("qwen");
  Matcher matcher{grammar::literal("~"), tokenizer, {.end_tokens = {id_of(tokenizer, "~")}}};
  EXPECT_THAT([&] { allowed_tokens(matcher, 32); }, fails(ErrorCode::invalid_argument, "no token"));
}

TEST(Matcher, ALongTextKeepsItsPlaceWhenStatesAreForgotten) {
  const Tokenizer tokenizer = test_tokenizer("qwen");
  const TokenId letters = id_of(tokenizer, repeated("x", 16));
  const Grammar grammar = Grammar::gbnf(R"(root ::= "[" (root | [a-z]{24000}) "]")");
  Matcher matcher{grammar, tokenizer, {}};
  ASSERT_TRUE(matcher.accept("[["));
  for (int i = 0; i < 1500; ++i) {
    ASSERT_THAT(allowed_tokens(matcher, tokenizer.size()), Contains(letters));
    matcher.accept(letters);
  }
  for (int i = 0; i < 2; ++i) {
    ASSERT_THAT(allowed_tokens(matcher, tokenizer.size()), ElementsAre(id_of(tokenizer, "]")));
    matcher.accept(id_of(tokenizer, "]"));
  }
  EXPECT_THAT(allowed_tokens(matcher, tokenizer.size()), ElementsAre());
}

}  // namespace
}  // namespace ingot::test
