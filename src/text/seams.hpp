#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/tokenizer.hpp>
#include <string_view>
#include <vector>

#include "io/utf8.hpp"
#include "text/vocabulary.hpp"

namespace ingot::text {

/// Finds places in a word that no merge can ever cross, so that its parts can be merged one by one.
///
/// A merged token is spelled as its two parts in a row. So whatever grows on the left of a place ends in the same
/// character, whatever grows on its right starts with the same, and only a merge that joins those two can cross it.
class Seams {
 public:
  explicit Seams(const Vocabulary& vocabulary) : edges_(vocabulary.end_id()), joined_(std::size_t{1} << hash_bits) {
    for (TokenId token = 0; token < vocabulary.end_id(); ++token) {
      const std::string_view spelling = vocabulary.spelling(token);
      if (spelling.empty()) continue;
      std::string_view first = spelling;
      std::string_view last = last_character(spelling);
      edges_[token] = {take_code_point(first), take_code_point(last)};
    }
  }

  void add_merge(TokenId left, TokenId right) { joined_[hash(left, right)] = true; }

  /// Never false if a merge can cross between the two; a collision only costs time.
  bool may_join(TokenId left, TokenId right) const noexcept { return joined_[hash(left, right)]; }

 private:
  static constexpr int hash_bits = 20;

  struct Edges {
    char32_t first = 0;
    char32_t last = 0;
  };

  std::size_t hash(TokenId left, TokenId right) const noexcept {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    return (std::uint64_t{edges_[left].last} << 21 | edges_[right].first) * golden_ratio >> (64 - hash_bits);
  }

  std::vector<Edges> edges_;
  std::vector<bool> joined_;
};

}  // namespace ingot::text
