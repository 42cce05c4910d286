#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer_file.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {

/// The "model" of tokenizer.json: starts a word as one token a byte, then merges neighbours, earliest rule first.
class Bpe {
 public:
  /// Memory that one thread reuses from word to word.
  struct Workspace {
    struct Symbol {
      TokenId token;
      std::int32_t previous;
      std::int32_t next;
    };
    std::vector<Symbol> symbols;            ///< A linked list, in the word's order.
    std::vector<std::uint64_t> candidates;  ///< A heap of rank << 32 | left symbol.
    std::string spelling;
  };

  explicit Bpe(const TokenizerFile& file);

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

  void read_merges(const StringList& parts);
  std::size_t slot_of(TokenId left, TokenId right) const noexcept;
  void start_symbols(std::string_view word, Workspace& workspace) const;
  void merge_symbols(Workspace& workspace) const;

  Vocabulary vocabulary_;
  std::vector<Merge> merges_;  // Open addressing, at most two thirds full.
  std::array<std::optional<TokenId>, 256> byte_tokens_;
  TokenId unknown_ = none;
  bool fuse_unknown_ = false;
  bool prefer_whole_words_ = false;
};

}  // namespace ingot::text
