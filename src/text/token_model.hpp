#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "text/bpe.hpp"
#include "text/unigram.hpp"
#include "text/word_piece.hpp"

namespace ingot::text {

/// The "model" of tokenizer.json, which cuts a word into tokens.
class TokenModel {
 public:
  /// Memory that one thread reuses from word to word.
  struct Workspace {
    Bpe::Workspace bpe;
    Unigram::Workspace unigram;
  };

  TokenModel(const TokenizerFile& file, bool byte_level);

  const Vocabulary& vocabulary() const;

  /// Keeps a word's letters from ever making this token.
  void exclude(TokenId token);

  /// Appends the word's tokens.
  void encode(std::string_view word, Workspace& workspace, std::vector<TokenId>& tokens) const;

 private:
  std::variant<Bpe, Unigram, WordPiece> model_;
};

}  // namespace ingot::text
