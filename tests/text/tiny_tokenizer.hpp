#pragma once

#include <ingot/tokenizer.hpp>
#include <string>
#include <vector>

#include "io/json.hpp"
#include "support/files.hpp"

namespace ingot::test {

using io::Json;
using Ids = std::vector<TokenId>;

/// A GPT-2 style tokenizer of 430 tokens, among them every byte and the special tokens <s> (0) and </s> (1).
inline Tokenizer tiny_tokenizer() { return Tokenizer::load(data_path("tokenizers/tiny")); }

/// `edits` map JSON pointers to new values; null removes.
inline Json edited(Json settings, const Json& edits) {
  for (const auto& [path, value] : edits.items()) {
    const Json::json_pointer pointer{path};
    if (value.is_null()) {
      settings.at(pointer.parent_pointer()).erase(pointer.back());
    } else {
      settings[pointer] = value;
    }
  }
  return settings;
}

/// Loads a folder of these files, given by name.
inline Tokenizer load_files(const Json& files) {
  const TemporaryFolder folder;
  for (const auto& [name, contents] : files.items()) write_file(folder / name, contents.dump());
  return Tokenizer::load(folder.path());
}

/// The tiny tokenizer after `edits`, and with `files` beside it.
inline Tokenizer edited_tokenizer(const Json& edits, Json files = Json::object()) {
  files["tokenizer.json"] = edited(io::read_json_object(data_path("tokenizers/tiny/tokenizer.json")), edits);
  return load_files(files);
}

/// The tiny "qwen", "mistral" or "gemma", after edits whose pointers start with a file's name.
inline Tokenizer family_tokenizer(const std::string& family, const Json& edits = Json::object()) {
  Json files;
  for (const char* name : {"tokenizer.json", "tokenizer_config.json"}) {
    files[name] = io::read_json_object(data_path("tokenizers") / family / name);
  }
  return load_files(edited(files, edits));
}

/// The edits that make it split at `regex` alone.
inline Json split_at(const std::string& regex) {
  Json edits = Json::parse(R"({"/pre_tokenizer": {"type": "Sequence", "pretokenizers": [
      {"type": "Split", "behavior": "Isolated", "invert": false},
      {"type": "ByteLevel", "add_prefix_space": false, "use_regex": false}]}})");
  edits["/pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"] = regex;
  return edits;
}

}  // namespace ingot::test
