#pragma once

#include <algorithm>
#include <ingot/error.hpp>
#include <ingot/tokenizer.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.hpp"
#include "io/utf8.hpp"
#include "support/files.hpp"

// What the fuzzer and the quick test of the tokenizer share.
namespace ingot::test {

/// Small folders with every kind of step. Edits draw on their values and on the spare ones.
inline const io::Json& tokenizer_seeds() {
  static const io::Json seeds = io::Json::parse(R"({"folders": [
    {"config.json": {"model_type": "llama"},
     "tokenizer_config.json": {"tokenizer_class": "TokenizersBackend", "legacy": true, "unk_token": "<s>"},
     "tokenizer.json": {
      "added_tokens": [{"id": 0, "content": "<s>", "special": true, "normalized": true, "lstrip": false, "rstrip": true},
                       {"id": 9, "content": " b", "special": false, "single_word": false}],
      "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"}, {"type": "Prepend", "prepend": "▁"},
                     {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
      "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": true},
      "model": {"type": "BPE", "unk_token": "<s>", "fuse_unk": true, "byte_fallback": true, "ignore_merges": false,
                "vocab": {"<s>": 0, "a": 1, "b": 2, "▁": 3, "▁a": 4, "ab": 5, "<0xC3>": 6, "<0xA9>": 7, "<0xF0>": 8},
                "merges": ["▁ a", ["a", "b"]]},
      "post_processor": {"type": "TemplateProcessing", "special_tokens": {"s": {"ids": [0]}},
                         "single": [{"SpecialToken": {"id": "s"}}, {"Sequence": {"id": "A"}}]},
      "decoder": {"type": "Sequence", "decoders": [{"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
                  {"type": "ByteFallback"}, {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]}}},
    {"config.json": {"model_type": "gpt2", "transformers_version": "4.0"},
     "tokenizer_config.json": {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": true, "fix_mistral_regex": true,
                               "added_tokens_decoder": {"5": {"content": "<s>", "special": true, "lstrip": true}},
                               "extra_special_tokens": ["é"]},
     "tokenizer.json": {
      "normalizer": {"type": "NFC"},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": true},
                        {"type": "Split", "pattern": {"Regex": "\\p{L}+|\\s*"}, "behavior": "Isolated", "invert": false},
                        {"type": "ByteLevel", "add_prefix_space": true, "use_regex": true}]},
      "model": {"vocab": {"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ã": 4}, "merges": [["a", "b"]]},
      "decoder": {"type": "ByteLevel"}}},
    {"config.json": {"model_type": "bert"},
     "tokenizer_config.json": {"tokenizer_class": "TokenizersBackend", "do_lower_case": true},
     "tokenizer.json": {
      "added_tokens": [{"id": 0, "content": "<s>", "special": true, "normalized": true}],
      "normalizer": {"type": "BertNormalizer", "clean_text": true, "strip_accents": true, "lowercase": true},
      "pre_tokenizer": {"type": "BertPreTokenizer"},
      "model": {"type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9,
                "vocab": {"<s>": 0, "?": 1, "a": 2, "##b": 3, "##a": 4, "##": 5}},
      "post_processor": {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["?", 1]},
      "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true}}},
    {"config.json": {"model_type": "xlm-roberta"},
     "tokenizer_config.json": {"tokenizer_class": "TokenizersBackend"},
     "tokenizer.json": {
      "added_tokens": [{"id": 0, "content": "<s>", "special": true}],
      "normalizer": {"type": "Precompiled", "precompiled_charsmap": "DAAAAACAAQBhDQAAAAAAgGLDqQA="},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"},
                        {"type": "Metaspace", "replacement": "▁"}]},
      "model": {"type": "Unigram", "unk_id": 1, "byte_fallback": false,
                "vocab": [["<s>", 0.0], ["?", 0.0], ["▁", -1.5], ["b", -2.0], ["▁b", -2.5], ["é", -3.0]]},
      "post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 0], "sep": ["?", 1]},
      "decoder": {"type": "Metaspace", "replacement": "▁"}}}],
    "spare": [null, "", -1, 1.5, 4000, [], {}, "LlamaTokenizer", "GemmaTokenizer", "BertTokenizer",
              "XLMRobertaTokenizer", "Lowercase", "qwen2", "mistral", "always", "never",
              "Removed", "Contiguous", "MergedWithNext", "MergedWithPrevious", "NFD", "\u0301", "\u1161"]})");
  return seeds;
}

inline void list_places(const io::Json& value, const io::Json::json_pointer& place,
                        std::vector<io::Json::json_pointer>& places) {
  if (!value.is_structured()) return;
  for (const auto& [key, child] : value.items()) {
    places.push_back(place / key);
    list_places(child, place / key, places);
  }
}

/// A seed after the edits that the first bytes of `input` stand for, which are removed from it.
inline io::Json edited_seed(std::string_view& input) {
  const auto take = [&](std::size_t limit) -> std::size_t {
    if (input.empty()) return 0;
    const auto byte = static_cast<unsigned char>(input.front());
    input.remove_prefix(1);
    return byte % limit;
  };
  const io::Json& seeds = tokenizer_seeds();
  io::Json files = seeds.at("folders").at(take(seeds.at("folders").size()));
  for (std::size_t edits = take(4); edits > 0; --edits) {
    std::vector<io::Json::json_pointer> places;
    list_places(files, io::Json::json_pointer{}, places);
    io::Json& target = files.at(places[take(places.size())]);
    if (const std::size_t kind = take(3); kind == 0) {
      target = seeds.at("spare").at(take(seeds.at("spare").size()));
    } else if (kind == 1) {
      const io::Json& source = seeds.at("folders").at(take(seeds.at("folders").size()));
      places.clear();
      list_places(source, io::Json::json_pointer{}, places);
      target = source.at(places[take(places.size())]);
    } else {
      const std::size_t size = take(24);
      target = input.substr(0, size);
      input.remove_prefix(std::min(size, input.size()));
    }
  }
  return files;
}

/// Loads, encodes and decodes. False if something is refused with an Error; a broken promise throws std::logic_error.
inline bool tokenizes(const std::filesystem::path& folder, std::string_view text) {
  const auto promise = [](bool kept, const char* what) {
    if (!kept) throw std::logic_error{what};
  };
  try {
    const Tokenizer tokenizer = Tokenizer::load(folder);
    std::vector<TokenId> any_ids;
    for (const unsigned char byte : text) any_ids.push_back(byte % 12 - 1);
    promise(find_invalid_utf8(tokenizer.decode(any_ids)) == std::string::npos, "decoded text is UTF-8");

    text = text.substr(0, find_invalid_utf8(text));
    const std::vector<TokenId> ids = tokenizer.encode(text, {.plain = {{text.size() / 3, text.size() / 2}}});
    for (const TokenId id : ids) promise(id >= 0 && id < tokenizer.size(), "ids are below the size");
    promise(tokenizer.encode(text, {.plain = {{0, text.size()}}}) ==
                tokenizer.encode(text, {.parse_special_tokens = false}),
            "a text that is plain throughout has no special tokens");
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// `input` is edits to a seed, then a text.
inline bool tokenizes_with_edited_seed(const TemporaryFolder& folder, std::string_view input) {
  const io::Json files = edited_seed(input);
  for (const auto& [name, contents] : files.items()) {
    write_file(folder / name, contents.dump(-1, ' ', false, io::Json::error_handler_t::ignore));
  }
  return tokenizes(folder.path(), input);
}

}  // namespace ingot::test
