#include "text/alphabet.hpp"

#include <algorithm>
#include <string>

#include "io/utf8.hpp"
#include "text/byte_level.hpp"
#include "text/json_fields.hpp"

namespace ingot::text {

Alphabet::Alphabet(const Json& model, const Vocabulary& vocabulary, bool byte_level)
    : byte_level_{byte_level}, fuse_unknown_{field_or(model, "fuse_unk", false)} {
  const bool falls_back = field_or(model, "byte_fallback", false);
  if (falls_back && byte_level) fail(ErrorCode::unsupported, "byte_fallback with ByteLevel is not supported");

  for (int byte = 0; byte < 256; ++byte) {
    const std::string letter(1, static_cast<char>(byte));
    std::string spelling;
    append_byte_level_spelling(spelling, letter);
    single_bytes_[byte] = vocabulary.find(byte_level ? spelling : letter);
    if (falls_back) fallback_bytes_[byte] = vocabulary.find(fmt::format("<0x{:02X}>", byte));
  }

  const bool complete = std::ranges::all_of(byte_level ? single_bytes_ : fallback_bytes_,
                                            [](const auto& token) { return token.has_value(); });
  if (const Json& unknown = optional_field(model, "unk_token"); !complete && !unknown.is_null()) {
    unknown_ = vocabulary.at(unknown.get<std::string>(), "unk_token");
  }
}

void Alphabet::spell(std::string_view word, const Vocabulary& vocabulary, std::vector<TokenId>& letters) const {
  const auto has_fallback = [&](unsigned char byte) { return fallback_bytes_[byte].has_value(); };
  // As in `tokenizers`, the unknown token waits for the next letter that has a token, so fallback bytes overtake it.
  std::optional<TokenId> waiting;
  while (!word.empty()) {
    const std::string_view letter = byte_level_ ? word.substr(0, 1) : first_character(word);
    word.remove_prefix(letter.size());
    const auto token =
        letter.size() == 1 ? single_bytes_[static_cast<unsigned char>(letter.front())] : vocabulary.find(letter);
    if (token) {
      if (waiting) letters.push_back(*waiting);
      waiting.reset();
      letters.push_back(*token);
    } else if (std::ranges::all_of(letter, has_fallback)) {
      for (const unsigned char byte : letter) letters.push_back(fallback_bytes_[byte].value_or(0));
    } else {
      if (waiting && !fuse_unknown_) letters.push_back(*waiting);
      waiting = unknown_;
    }
  }
  if (waiting) letters.push_back(*waiting);
}

}  // namespace ingot::text
