#include <gmock/gmock.h>

#include "support/allocations.hpp"
#include "support/errors.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

// Written by tests/reference/tokenizer_families.py.
const Json& families() {
  static const Json cases = io::read_json_object(data_path("tokenizers/families.json"));
  return cases;
}

const Json& family_case(std::size_t index) { return families().at("cases").at(index); }

const Json& family_case(const std::string& name) {
  for (const Json& entry : families().at("cases")) {
    if (entry.at("name") == name) return entry;
  }
  throw std::out_of_range{name};
}

void expect_results_of(const Json& expected, const Tokenizer& tokenizer) {
  const auto texts = families().at("texts").get<std::vector<std::string>>();
  const auto ids = expected.at("ids").get<std::vector<Ids>>();
  const auto decoded = expected.at("decoded").get<std::vector<std::string>>();
  for (std::size_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(tokenizer.encode(texts[i]), ids.at(i)) << texts[i];
    EXPECT_EQ(tokenizer.decode(ids.at(i), {.skip_special_tokens = true}), decoded.at(i));
  }
  EXPECT_EQ(tokenizer.decode(ids.at(ids.size() - 3)), expected.at("decoded_with_special").get<std::string>());
}

Ids ids_of(const Tokenizer& tokenizer, std::initializer_list<std::string_view> spellings) {
  Ids ids;
  for (const std::string_view spelling : spellings) ids.push_back(tokenizer.find(spelling).value_or(-1));
  return ids;
}

using MatchesAutoTokenizer = testing::TestWithParam<std::size_t>;

TEST_P(MatchesAutoTokenizer, With) {
  const Json& expected = family_case(GetParam());
  expect_results_of(expected, family_tokenizer(expected.at("folder"), expected.at("edits")));
}

INSTANTIATE_TEST_SUITE_P(Family, MatchesAutoTokenizer, testing::Range(std::size_t{0}, families().at("cases").size()),
                         [](const auto& test) { return std::string{family_case(test.param).at("name")}; });

// The committed files have one line, keys in the order of `tokenizers`, and merges as pairs.
TEST(Family, GivesTheSameIdsWithAByteOrderMarkCrlfSortedKeysAndMergesAsStrings) {
  for (const char* name : {"Qwen", "Mistral", "Gemma"}) {
    const Json& expected = family_case(name);
    const TemporaryFolder folder;
    for (const char* file : {"tokenizer.json", "tokenizer_config.json"}) {
      Json contents = io::read_json_object(data_path("tokenizers") / expected.at("folder").get<std::string>() / file);
      if (contents.contains("model")) {
        for (Json& merge : contents["model"]["merges"])
          merge = merge[0].get<std::string>() + ' ' + merge[1].get<std::string>();
      }
      std::string text = "\xEF\xBB\xBF";
      for (const char byte : contents.dump(1, '\t', true)) text += byte == '\n' ? "\r\n" : std::string{byte};
      write_file(folder / file, text);
    }
    expect_results_of(expected, Tokenizer::load(folder.path()));
  }
}

// Qwen's pattern stands in for the wrong one. `transformers` leaves it in a vocabulary of up to 100,000 tokens.
TEST(Family, FixesMistralsPatternOnlyInALargeVocabulary) {
  const auto encode_with = [](TokenId vocabulary_size) {
    Json files{{"config.json", {{"model_type", "mistral"}, {"transformers_version", "4.50.0"}}},
               {"tokenizer_config.json", {{"fix_mistral_regex", true}}},
               {"tokenizer.json", io::read_json_object(data_path("tokenizers/qwen/tokenizer.json"))}};
    files["tokenizer.json"].erase("added_tokens");
    Json& vocabulary = files["tokenizer.json"]["model"]["vocab"];
    for (auto id = static_cast<TokenId>(vocabulary.size()); id < vocabulary_size; ++id) {
      vocabulary['#' + std::to_string(id)] = id;
    }
    return load_files(files).encode(families().at("texts").at(2).get<std::string>());
  };
  EXPECT_NE(family_case("Qwen").at("ids").at(2), family_case("Tekken").at("ids").at(2));
  EXPECT_EQ(encode_with(0), family_case("Qwen").at("ids").at(2).get<Ids>());
  EXPECT_EQ(encode_with(100'001), family_case("Tekken").at("ids").at(2).get<Ids>());
}

TEST(Family, NamesWhatItDoesNotImplement) {
  const auto refuses = [](const char* edits, const char* message) {
    Json all = Json::parse(edits);
    all.emplace("/tokenizer_config.json/tokenizer_class", "TokenizersBackend");
    EXPECT_THAT([&] { family_tokenizer("mistral", all); }, fails(ErrorCode::unsupported, message)) << edits;
  };
  refuses(R"({"/tokenizer_config.json/tokenizer_class": "CodeLlamaTokenizer"})", "CodeLlamaTokenizer");
  refuses(R"({"/tokenizer_config.json/tokenizer_class": "LlamaTokenizer", "/config.json/model_type": "jamba"})",
          "jamba");
  refuses(R"({"/tokenizer.json/pre_tokenizer/prepend_scheme": "last"})", "prepend_scheme 'last'");
  refuses(R"({"/tokenizer.json/normalizer": {"type": "Replace", "pattern": {"Regex": " +"}, "content": " "}})",
          "Regex");
  refuses(R"({"/tokenizer.json/normalizer": {"type": "Prepend", "prepend": ""}})", "prepend of 0 bytes");
  refuses(R"({"/tokenizer.json/decoder/decoders/0/pattern/String": ""})", "empty pattern");
  refuses(R"({"/tokenizer.json/decoder/decoders/0": {"type": "Fuse"}})", "ByteFallback is not supported after Fuse");
  refuses(R"({"/tokenizer.json/decoder/decoders/3/stop": 1})", "Strip");
}

TEST(Family, SaysHowToConvertAFolderWithoutTokenizerJson) {
  for (const char* name : {"tokenizer.model", "vocab.json", "tekken.json"}) {
    const TemporaryFolder folder;
    write_file(folder / name, "");
    EXPECT_THAT([&] { Tokenizer::load(folder.path()); }, fails(ErrorCode::unsupported, name, "save_pretrained"));
  }
}

TEST(ByteFallback, MakesOneCharacterOfThreeTokensAndHoldsItBackUntilWhole) {
  const Tokenizer tokenizer = family_tokenizer("gemma");
  const Ids ids = ids_of(tokenizer, {"<0xEA>", "<0xB9>", "<0xB0>"});
  EXPECT_EQ(tokenizer.decode(ids), "깰");
  TokenDecoder decoder{tokenizer};
  EXPECT_EQ(decoder.push(ids[0]), "");
  EXPECT_EQ(decoder.push(ids[1]), "");
  EXPECT_EQ(decoder.push(ids[2]), "깰");
}

TEST(ByteFallback, ReplacesEachByteOfABrokenCharacterAndKeepsItsNeighbours) {
  const Tokenizer tokenizer = family_tokenizer("gemma");
  EXPECT_EQ(tokenizer.decode(ids_of(tokenizer, {"<0xF0>", "<0x9F>", "<0x94>", "a", "<0xEA>", "<0xB9>"})), "���a��");
  EXPECT_EQ(tokenizer.decode(ids_of(tokenizer, {"<0x41>", "<0xFF>"})), "A�");
}

TEST(SpaceMark, IsASpaceInATokensBytes) {
  const Tokenizer tokenizer = family_tokenizer("mistral");
  const Ids ids = ids_of(tokenizer, {"▁", "<0xEA>"});
  EXPECT_EQ(tokenizer.bytes(ids[0]), " ");
  EXPECT_EQ(tokenizer.bytes(ids[1]), "\xEA");
}

TEST(SpaceMark, IsStrippedAtTheStartOfEachTextUnlessItContinuesAnother) {
  for (const char* name : {"Mistral", "MetaspaceFirst"}) {
    const Tokenizer tokenizer = family_tokenizer("mistral", family_case(name).at("edits"));
    const Ids ids = ids_of(tokenizer, {"<s>", "▁", "a", "▁", "a"});
    EXPECT_EQ(tokenizer.decode(ids, {.skip_special_tokens = true}), "a a");
    EXPECT_EQ(tokenizer.decode(ids, {.skip_special_tokens = true, .continues = true}), " a a");

    TokenDecoder decoder{tokenizer};
    EXPECT_EQ(decoder.push(ids[1]), "");
    EXPECT_EQ(decoder.push(ids[1]), " ");
    decoder.finish();
    EXPECT_EQ(decoder.push(ids[1]), "");
  }
}

TEST(Family, StreamsWithoutAllocating) {
  const Tokenizer tokenizer = family_tokenizer("mistral");
  TokenDecoder decoder{tokenizer};
  const auto push_every_token = [&] {
    for (TokenId id = 0; id < tokenizer.size(); ++id) decoder.push(id);
    decoder.finish();
  };
  EXPECT_EQ(allocations_during(push_every_token), 0U);
}

}  // namespace
}  // namespace ingot::test
