#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/json.hpp"
#include "text/added_tokens.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {

/// What `transformers` lays over tokenizer.json: tokenizer_config.json, and the two files that came before its
/// "added_tokens_decoder". Each may be missing. Failures name their file.
class TokenizerConfig {
 public:
  explicit TokenizerConfig(const std::filesystem::path& folder);

  /// Adds the tokens that these files name.
  void add_tokens(AddedTokens& tokens, const Vocabulary& vocabulary) const;

  /// Whether ByteLevel puts a space before the text, given what tokenizer.json says.
  bool adds_prefix_space(bool in_tokenizer_file) const;

  bool splits_special_tokens() const noexcept { return splits_special_tokens_; }

 private:
  std::filesystem::path folder_;
  io::Json settings_;
  std::string class_name_;
  std::optional<bool> adds_prefix_space_;
  bool splits_special_tokens_ = false;
};

}  // namespace ingot::text
