#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/tokenizer.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "io/json.hpp"
#include "text/string_list.hpp"

namespace ingot::text {

/// Tables are indexed by id, so this bounds what a file can make them take. Today's largest vocabularies have 2^18.
inline constexpr TokenId max_token_count = 1 << 21;

/// Throws Error (bad_file) unless `value` is an integer in [0, max_token_count).
TokenId read_token_id(const io::Json& value);

/// The model's own tokens, by spelling and by id. Ids may have gaps.
class Vocabulary {
 public:
  /// The two lists run in parallel. Throws Error (bad_file) if a spelling or an id comes twice.
  Vocabulary(const StringList& spellings, const std::vector<TokenId>& ids);

  std::optional<TokenId> find(std::string_view spelling) const noexcept;

  /// The same, but throws Error (bad_file), naming its `user`, if the token is missing or empty.
  TokenId at(std::string_view spelling, std::string_view user) const;

  /// Empty for an id that no token has.
  std::string_view spelling(TokenId token) const noexcept { return token < end_id() ? spellings_[token] : ""; }

  TokenId count() const noexcept { return count_; }
  TokenId end_id() const noexcept { return static_cast<TokenId>(spellings_.size()); }

 private:
  std::size_t slot_of(std::string_view spelling) const noexcept;

  TokenId count_;
  StringList spellings_;
  std::vector<TokenId> slots_;  // Open addressing, at most half full.
};

}  // namespace ingot::text
