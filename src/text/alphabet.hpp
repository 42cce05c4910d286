#pragma once

#include <array>
#include <ingot/tokenizer.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "io/json.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {

/// The tokens that a word starts as, before any merge: one a byte in a byte-level vocabulary, else one a character.
class Alphabet {
 public:
  /// `model` is that of tokenizer.json.
  Alphabet(const io::Json& model, const Vocabulary& vocabulary, bool byte_level);

  bool byte_level() const noexcept { return byte_level_; }

  /// Appends to `letters`. With no unknown token, what the vocabulary lacks is dropped, and its neighbours can merge.
  void spell(std::string_view word, const Vocabulary& vocabulary, std::vector<TokenId>& letters) const;

 private:
  using ByteTable = std::array<std::optional<TokenId>, 256>;

  ByteTable single_bytes_;    // For letters of one byte, which then need no search.
  ByteTable fallback_bytes_;  // "<0x41>". With byte_fallback, these spell a character that has no token.
  std::optional<TokenId> unknown_;
  bool byte_level_;
  bool fuse_unknown_;
};

}  // namespace ingot::text
