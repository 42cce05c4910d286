#pragma once

#include <filesystem>

#include "io/model_source.hpp"
#include "text/added_tokens.hpp"
#include "text/tokenizer_class.hpp"
#include "text/tokenizer_file.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {

/// What `transformers` lays over tokenizer.json: tokenizer_config.json, the two files that came before its
/// "added_tokens_decoder", and the model type in config.json. Each may be missing. Failures name their file.
class TokenizerConfig {
 public:
  /// For a model with no adapter, they are all one.
  struct Folders {
    io::ModelSource own;
    io::ModelSource beneath;  ///< That of tokenizer.json, whose files give the settings that the own ones lack.
    io::ModelSource model;
  };

  /// `byte_level` is what tokenizer.json says.
  TokenizerConfig(Folders folders, bool byte_level);

  /// Changes the settings of tokenizer.json to those that `AutoTokenizer` would use.
  void overrule(TokenizerFile& file) const;

  /// Adds the tokens that these files name.
  void add_tokens(AddedTokens& tokens, const Vocabulary& vocabulary) const;

  /// Whether ByteLevel puts a space before the text, given what tokenizer.json says.
  bool adds_prefix_space(bool in_tokenizer_file) const;

  /// Of the token with a role such as "eos_token"; empty if there is none.
  std::string spelling_of(std::string_view role) const;

  bool splits_special_tokens() const noexcept { return splits_special_tokens_; }

 private:
  io::Json read(std::string_view name) const;
  std::filesystem::path path_of(std::string_view name) const;

  Folders folders_;
  io::Json settings_;
  ClassSettings class_settings_;
  TokenizerClass class_ = TokenizerClass::generic;
  bool splits_special_tokens_ = false;
};

}  // namespace ingot::text
