#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/alphabet.hpp"
#include "text/seams.hpp"
#include "text/tokenizer_file.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {

/// Spells a word letter by letter, then merges neighbours, earliest rule first.
class Bpe {
 public:
  /// Memory that one thread reuses from word to word.
  struct Workspace {
    struct Symbol {
      TokenId token;
      std::int32_t previous;
      std::int32_t next;
    };
    std::vector<TokenId> letters;
    std::vector<Symbol> symbols;            ///< A linked list, in the word's order.
    std::vector<std::uint64_t> candidates;  ///< A heap of rank << 32 | left symbol.
    std::string spelling;
  };

  Bpe(const TokenizerFile& file, bool byte_level);

  const Vocabulary& vocabulary() const noexcept { return vocabulary_; }

  /// Appends the word's tokens, in O(n log n) of its length.
  void encode(std::string_view word, Workspace& workspace, std::vector<TokenId>& tokens) const;

 private:
  static constexpr std::int32_t none = -1;

  struct Merge {
    TokenId left = none;
    TokenId right = none;
    TokenId result = none;
    std::uint32_t rank = 0;
  };

  void read_merges(const StringList& parts, const std::vector<std::uint32_t>& ranks);
  std::size_t slot_of(TokenId left, TokenId right) const noexcept;
  void encode_letters(std::span<const TokenId> letters, Workspace& workspace, std::vector<TokenId>& tokens) const;
  void merge_symbols(Workspace& workspace) const;

  Vocabulary vocabulary_;
  Alphabet alphabet_;
  Seams seams_;
  std::vector<Merge> merges_;  // Open addressing, at most two thirds full.
  bool prefer_whole_words_;
};

}  // namespace ingot::text
