#pragma once

#include <array>
#include <cstdint>
#include <ingot/tokenizer.hpp>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "text/grammar/recognizer.hpp"

namespace ingot::grammar {

/// A bit for each token, as in TokenMask.
using TokenBits = std::vector<std::uint32_t>;

inline void set_bit(TokenBits& bits, TokenId token) { bits[token / 32] |= 1U << (token % 32); }

/// A tokenizer's ordinary tokens, arranged to find those that a grammar allows.
class TokenIndex {
 public:
  /// That of the tokenizer, which is built when it is first asked for. The first token of a text can have other bytes.
  static const TokenIndex& of(const Tokenizer& tokenizer, bool is_first);

  TokenIndex(const Tokenizer& tokenizer, bool is_first);

  /// The last walk over the plain tokens. It serves again while only a count changes, far from its bound.
  struct PlainWalk {
    Recognizer::StateId state = Recognizer::dead;
    TokenBits bits;
  };

  /// Those that can follow the recognizer's text. There is room for all of the tokenizer's ids.
  TokenBits allowed(Recognizer& recognizer, PlainWalk& last) const;

 private:
  static constexpr std::size_t max_plain_length = 16;

  using Entries = std::vector<std::pair<std::string_view, TokenId>>;

  // Its nodes are in preorder, so a walk reads forwards and skips what starts with a refused byte.
  class Trie {
   public:
    Trie() = default;
    Trie(Entries entries, TokenId no_token);

    void mark_allowed(Recognizer& recognizer, TokenBits& bits) const;

   private:
    struct Node {
      std::uint32_t depth : 24;
      std::uint32_t byte : 8;
      std::uint32_t end;  // Of its descendants.
      TokenId token;
    };

    std::vector<Node> nodes_;
    std::size_t depth_ = 0;
  };

  TokenId no_token_;  // A spare bit, which a walk sets rather than test whether a node has a token.
  Trie plain_;        // Tokens of up to `max_plain_length` characters, all of them in CharSet::plain.
  Trie others_;
  std::array<TokenBits, max_plain_length + 1> plain_up_to_;  // By their most characters.
};

}  // namespace ingot::grammar
