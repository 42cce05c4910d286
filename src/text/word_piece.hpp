#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer_file.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {

/// Takes the longest token that a word starts with, again and again. A word with a rest that none fits is unknown.
class WordPiece {
 public:
  explicit WordPiece(const TokenizerFile& file);

  const Vocabulary& vocabulary() const noexcept { return vocabulary_; }

  void encode(std::string_view word, std::vector<TokenId>& tokens) const;

 private:
  Vocabulary vocabulary_;
  TokenId unknown_;
  std::string prefix_;  ///< Of the tokens that continue a word.
  std::ptrdiff_t most_characters_;
};

}  // namespace ingot::text
