#include "text/word_piece.hpp"

#include <algorithm>
#include <functional>

#include "io/utf8.hpp"
#include "text/json_fields.hpp"

namespace ingot::text {

WordPiece::WordPiece(const TokenizerFile& file)
    : vocabulary_{file.spellings, file.ids},
      unknown_{vocabulary_.at(field_or<std::string>(file.settings.at("model"), "unk_token", "[UNK]"), "unk_token")},
      prefix_{field_or<std::string>(file.settings.at("model"), "continuing_subword_prefix", "##")},
      most_characters_{field_or<std::ptrdiff_t>(file.settings.at("model"), "max_input_chars_per_word", 100)} {
  constexpr std::ptrdiff_t limit = 1000;  // A word costs the cube of its length.
  if (most_characters_ > limit) fail(ErrorCode::unsupported, "max_input_chars_per_word may be at most {}", limit);
}

void WordPiece::encode(std::string_view word, std::vector<TokenId>& tokens) const {
  const std::size_t before = tokens.size();
  bool fits = std::ranges::count_if(word, std::not_fn(is_continuation)) <= most_characters_;
  for (std::string piece; fits && !word.empty();) {
    const std::size_t start = tokens.size() == before ? 0 : prefix_.size();
    piece.assign(prefix_, 0, start).append(word);
    std::optional<TokenId> token;
    while (piece.size() > start && !(token = vocabulary_.find(piece))) {
      piece.resize(piece.size() - last_character(piece).size());
    }
    fits = token.has_value();
    tokens.push_back(token.value_or(unknown_));
    word.remove_prefix(piece.size() - start);
  }
  if (fits) return;
  tokens.resize(before);
  tokens.push_back(unknown_);
}

}  // namespace ingot::text
