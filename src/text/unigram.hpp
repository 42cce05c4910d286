#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "text/tokenizer_file.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {

/// Cuts a word into the tokens whose scores have the greatest sum.
class Unigram {
 public:
  /// The best way to some byte of a word.
  struct Path {
    double score = 0;
    std::uint32_t length = 0;  ///< Of its last token; 0 while there is none.
    TokenId token = 0;
  };
  using Workspace = std::vector<Path>;

  explicit Unigram(const TokenizerFile& file);

  const Vocabulary& vocabulary() const noexcept { return vocabulary_; }

  void exclude(TokenId token);
  void encode(std::string_view word, Workspace& paths, std::vector<TokenId>& tokens) const;

 private:
  Vocabulary vocabulary_;
  std::vector<double> scores_;  ///< Minus infinity for a token that is excluded.
  TokenId unknown_;
  double unknown_score_;
  std::size_t longest_ = 0;  ///< In bytes.
};

}  // namespace ingot::text
