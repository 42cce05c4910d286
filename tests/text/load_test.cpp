#include <gmock/gmock.h>

#include "support/errors.hpp"
#include "text/tiny_tokenizer.hpp"

namespace ingot::test {
namespace {

struct Fault {
  std::string_view json;
  std::string_view message;
};

void expect_refused(ErrorCode code, std::initializer_list<Fault> edits) {
  for (const Fault& edit : edits) {
    EXPECT_THAT([&] { edited_tokenizer(Json::parse(edit.json)); }, fails(code, "tokenizer.json", edit.message))
        << edit.json;
  }
}

Tokenizer load_text(std::string_view contents) {
  const TemporaryFolder folder;
  write_file(folder / "tokenizer.json", contents);
  return Tokenizer::load(folder.path());
}

std::string tiny_text() { return read_file(data_path("tokenizers/tiny/tokenizer.json")); }

TEST(Load, FindsTokensByTheirSpelling) {
  const Tokenizer tokenizer = edited_tokenizer({{"/model/vocab/Ġlast", 430}},
                                               Json::parse(R"({"tokenizer_config.json": {"pad_token": "<padding>"}})"));
  EXPECT_EQ(tokenizer.find("Ġlast"), 430);
  EXPECT_EQ(tokenizer.find(" last"), std::nullopt);
  EXPECT_EQ(tokenizer.find("<padding>"), 431);
  EXPECT_TRUE(tokenizer.is_special(431));
  EXPECT_FALSE(tokenizer.is_special(430));
}

TEST(Load, AcceptsAByteOrderMarkAndAnUntypedModelWithMergesFirst) {
  const Tokenizer tokenizer = load_text(
      "\xEF\xBB\xBF"
      R"({"model": {"merges": ["#version: 0.2", "a b"], "vocab": {"ab": 2, "a": 0, "b": 1}},
          "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false}, "decoder": {"type": "ByteLevel"}})");
  EXPECT_EQ(tokenizer.encode("baba"), (Ids{1, 2, 0}));
}

TEST(Load, NamesAMissingFile) {
  const TemporaryFolder folder;
  EXPECT_THAT([&] { Tokenizer::load(folder.path()); }, fails(ErrorCode::bad_file, "tokenizer.json"));
}

TEST(Load, RefusesAFileCutOffAnywhere) {
  const std::string text = tiny_text();
  for (std::size_t size = 0; size < text.size() - 1; size += 97) {
    EXPECT_THAT([&] { load_text(text.substr(0, size)); }, fails(ErrorCode::bad_file, "tokenizer.json", "cut off"));
  }
}

TEST(Load, RefusesJsonOfAnotherShape) {
  const std::string deep(100'000, '[');
  for (const Fault& fault : {Fault{"[]", "malformed"}, Fault{"7", "malformed"}, Fault{"{}", "model"},
                             Fault{deep, "nested"}, Fault{R"({"model": {}, "model": {}})", "twice"},
                             Fault{R"({"model": {"vocab": {"a": 0, "a": 1}, "merges": []}})", "'a' is listed twice"}}) {
    EXPECT_THAT([&] { load_text(fault.json); }, fails(ErrorCode::bad_file, "tokenizer.json", fault.message));
  }
}

TEST(Load, RefusesAnInconsistentFile) {
  expect_refused(ErrorCode::bad_file,
                 {
                     {R"({"/model/vocab/new": 2147483648})", "2147483648"},
                     {R"({"/model/vocab/new": -1})", "-1"},
                     {R"({"/model/vocab/new": 1.5})", "1.5"},
                     {R"({"/model/vocab/new": [1]})", "array in model.vocab"},
                     {R"({"/model/vocab/new": 5})", "two tokens have the id 5"},
                     {R"({"/model/vocab": []})", "model.vocab"},
                     {R"({"/model/merges/2": "a b c"})", "merge number 3"},
                     {R"({"/model/merges/2": ["a"]})", "merge number 3"},
                     {R"({"/model/merges/2": ["a", 1]})", "number in model.merges"},
                     {R"({"/model/merges/2": "Z Q"})", "'ZQ'"},
                     {R"({"/model/vocab/Z": null, "/model/unk_token": "<unk>"})", "'<unk>'"},
                     {R"({"/added_tokens/0/id": 2000000000})", "2000000000"},
                     {R"({"/added_tokens/0/id": 9})", "'<s>' is given the id 9"},
                     {R"({"/added_tokens/0/content": null})", "content"},
                     {R"({"/model/vocab/Z": null, "/added_tokens/2": {"id": 429, "content": "<a>"}})", "id 429"},
                     {R"({"/pre_tokenizer/use_regex": "yes"})", "boolean"},
                     {R"({"/post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "s"}}],
                                              "special_tokens": {"s": {"ids": [430]}}}})",
                      "id 430"},
                 });
}

TEST(Load, NamesWhatItDoesNotImplement) {
  expect_refused(ErrorCode::unsupported,
                 {
                     {R"({"/model/type": "Unigram", "/model/vocab": [["a", -1.5]], "/model/merges": null})", "Unigram"},
                     {R"({"/model/byte_fallback": true})", "byte_fallback"},
                     {R"({"/model/dropout": 0.1})", "dropout"},
                     {R"({"/model/continuing_subword_prefix": "##"})", "continuing_subword_prefix"},
                     {R"({"/model/end_of_word_suffix": "</w>"})", "end_of_word_suffix"},
                     {R"({"/normalizer": {"type": "Sequence", "normalizers": [{"type": "Nmt"}]}})", "Nmt"},
                     {R"({"/pre_tokenizer/type": "Whitespace"})", "Whitespace"},
                     {R"({"/pre_tokenizer": {"type": "Sequence", "pretokenizers": [
                            {"type": "ByteLevel", "add_prefix_space": false}, {"type": "Metaspace"}]}})",
                      "Metaspace after ByteLevel"},
                     {R"({"/post_processor": {"type": "Wrapping"}})", "Wrapping"},
                     {R"({"/post_processor": {"type": "TemplateProcessing", "single": []}})", "text 0 times"},
                     {R"({"/decoder/type": "CTC"})", "CTC"},
                     {R"({"/decoder": null})", "0 decoders"},
                 });
}

TEST(Load, RefusesPatternSyntaxThatOnigurumaReadsDifferently) {
  for (const std::string syntax : {R"(\w)", R"(\h)", R"(\p{Han})", "{1,3}+", "{,3}", "{2}?", "(?m:.)", "[b&&c]"}) {
    const std::string named = syntax.starts_with('[') ? "&&" : syntax;
    EXPECT_THAT([&] { edited_tokenizer(split_at('a' + syntax)); }, fails(ErrorCode::unsupported, named));
  }
  EXPECT_THAT([] { edited_tokenizer(split_at("(a")); }, fails(ErrorCode::unsupported, "(a", "parenthesis"));
}

TEST(Load, BlamesTheFileBesideItWhenThatIsAtFault) {
  const auto with = [](const char* name, const char* contents) {
    return [=] { edited_tokenizer(Json::object(), {{name, Json::parse(contents)}}); };
  };
  const char* config = "tokenizer_config.json";
  EXPECT_THAT(with(config, "[]"), fails(ErrorCode::bad_file, config));
  EXPECT_THAT(with(config, R"({"bos_token": 3})"), fails(ErrorCode::bad_file, config));
  EXPECT_THAT(with(config, R"({"added_tokens_decoder": {"x": {"content": "<a>"}}})"),
              fails(ErrorCode::bad_file, config));
  EXPECT_THAT(with(config, R"({"added_tokens_decoder": {"900": {"content": "<a>"}}})"),
              fails(ErrorCode::bad_file, config, "900", "430"));
  EXPECT_THAT(with("config.json", R"({"model_type": 1})"), fails(ErrorCode::bad_file, "/config.json"));
  EXPECT_THAT(with(config, R"({"add_prefix_space": true, "tokenizer_class": "Other"})"),
              fails(ErrorCode::unsupported, config, "add_prefix_space", "Other"));
  EXPECT_THAT(with("special_tokens_map.json", R"({"bos_token": {}})"),
              fails(ErrorCode::bad_file, "special_tokens_map"));
  EXPECT_THAT(with("added_tokens.json", R"({"<a>": -1})"), fails(ErrorCode::bad_file, "added_tokens.json"));
}

}  // namespace
}  // namespace ingot::test
