#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/marked_text.hpp"

namespace ingot::text {

/// SentencePiece's table of what to write in place of a character, which tokenizer.json calls "Precompiled".
class CharacterMap {
 public:
  /// Throws Error (bad_file).
  explicit CharacterMap(std::string_view base64);

  MarkedText operator()(MarkedView source) const;

 private:
  /// That of the shortest start of the text which has one, as `tokenizers` takes it.
  std::optional<std::string_view> replacement_for(std::string_view text) const;

  std::vector<std::uint32_t> trie_;  ///< A double array.
  std::string replacements_;         ///< Each ends with a zero byte.
};

}  // namespace ingot::text
