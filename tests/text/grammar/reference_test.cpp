// Against the verdicts of `jsonschema` and `re`, which tests/reference/grammar_verdicts.py wrote.

#include <gmock/gmock.h>

#include <ingot/error.hpp>
#include <nlohmann/json.hpp>

#include "support/files.hpp"
#include "text/grammar/recognizer.hpp"
#include "text/grammar/walk.hpp"

namespace ingot::test {
namespace {

using Json = nlohmann::ordered_json;

const Json& verdicts() {
  static const Json all = Json::parse(read_file(data_path("grammar/verdicts.json")));
  return all;
}

Json sample_schemas() { return Json::parse(read_file(data_path("grammar/schemas.json"))); }

// None if it admits no text.
std::optional<Grammar> grammar_if_any(std::string_view kind, const std::string& source) {
  try {
    return grammar_of(kind, source);
  } catch (const Error& error) {
    if (!std::string_view{error.what()}.ends_with("admits no text")) throw;
    return std::nullopt;
  }
}

std::string matches_of(const std::optional<Grammar>& grammar, const Json& texts, bool as_json) {
  std::string bits;
  for (const Json& text : texts) {
    bits += grammar && grammar->matches(as_json ? text.dump() : text.get<std::string>()) ? '1' : '0';
  }
  return bits;
}

TEST(GrammarReference, SampleSchemasMatchTheirValidInstancesInAnyLayoutAndNoOthers) {
  const Json schemas = sample_schemas();
  ASSERT_EQ(verdicts()["instances"].size(), 50);
  for (const Json& entry : verdicts()["instances"]) {
    const Grammar grammar = Grammar::json_schema(schemas.at(entry["name"].get<std::string>()).dump());
    for (const Json& value : entry["valid"]) {
      for (const std::string& text : {value.dump(), value.dump(4), value.dump(1, '\t'), value.dump(0, ' ', true)}) {
        EXPECT_TRUE(grammar.matches(text)) << entry["name"] << text;
      }
    }
    for (const Json& value : entry["invalid"]) EXPECT_FALSE(grammar.matches(value.dump())) << entry["name"] << value;
  }
}

TEST(GrammarReference, RandomTokensUnderEachSampleSchemaEndAsJson) {
  const Tokenizer tokenizer = Tokenizer::load(data_path("tokenizers/qwen"));
  for (const Json& schema : sample_schemas()) {
    const Grammar grammar = Grammar::json_schema(schema.dump());
    for (unsigned seed = 0; seed < 4; ++seed) {
      const std::string text = random_walk(grammar, tokenizer, seed).value_or("no end");
      EXPECT_TRUE(Json::accept(text) && grammar.matches(text)) << schema << text;
    }
  }
}

TEST(GrammarReference, RegularExpressionsAndGbnfMatchWhatPythonDoes) {
  const Json& words = verdicts()["words"];
  for (const Json& entry : verdicts()["patterns"]) {
    for (const char* kind : {"regex", "gbnf"}) {
      if (!entry.contains(kind)) continue;
      EXPECT_EQ(matches_of(grammar_if_any(kind, entry[kind]), words, false), entry["whole"].get<std::string>())
          << entry[kind];
    }
    const Json schema{{"type", "string"}, {"pattern", entry["regex"]}};
    EXPECT_EQ(matches_of(grammar_if_any("schema", schema.dump()), words, true), entry["part"].get<std::string>())
        << schema;
  }
}

// No pattern tells a letter outside the words from all of those in them, so the words show every way to go on.
TEST(GrammarReference, APatternWithLengthsAllowsJustTheStartsOfItsMatches) {
  const auto words = verdicts()["words"].get<std::vector<std::string>>();
  const auto opening = [](const std::string& word) {
    const std::string quoted = Json(word).dump();
    return quoted.substr(0, quoted.size() - 1);
  };
  constexpr std::size_t first_of_two_letters = 5;
  for (const Json& entry : verdicts()["patterns"]) {
    const Json schema{{"type", "string"}, {"pattern", entry["regex"]}, {"minLength", 2}, {"maxLength", 3}};
    const std::optional<Grammar> grammar = grammar_if_any("schema", schema.dump());
    const std::string is_match = entry["part"];
    for (const std::string& start : words) {
      bool can_go_on = false;
      for (std::size_t i = first_of_two_letters; i < words.size(); ++i) {
        can_go_on = can_go_on || (is_match[i] == '1' && words[i].starts_with(start));
      }
      const bool is_allowed = grammar && grammar::Recognizer{grammar::root_of(*grammar)}.read(opening(start));
      EXPECT_EQ(is_allowed, can_go_on) << schema << start;
    }
  }
}

TEST(GrammarReference, BoundsAndMultiplesAdmitJustTheValidNumbers) {
  for (const Json& entry : verdicts()["ranges"]) {
    const std::optional<Grammar> grammar = grammar_if_any("schema", entry["schema"].dump());
    EXPECT_EQ(matches_of(grammar, verdicts()["numerals"], false), entry["valid"].get<std::string>()) << entry["schema"];
  }
}

TEST(GrammarReference, RandomSchemasAreRefusedOrMatchMostValidValuesAndNoOther) {
  std::int64_t valid = 0;
  std::int64_t matched = 0;
  for (const Json& entry : verdicts()["logic"]) {
    const std::string expected = entry["valid"];
    valid += std::ranges::count(expected, '1');
    try {
      const std::string found =
          matches_of(grammar_if_any("schema", entry["schema"].dump()), verdicts()["values"], true);
      matched += std::ranges::count(found, '1');
      for (std::size_t i = 0; i < found.size(); ++i) {
        EXPECT_LE(found[i], expected[i]) << entry["schema"] << verdicts()["values"][i];
      }
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::unsupported) << error.what();
    }
  }
  EXPECT_GT(matched, valid * 3 / 4);
}

}  // namespace
}  // namespace ingot::test
