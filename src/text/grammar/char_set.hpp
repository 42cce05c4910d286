#pragma once

#include <compare>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

namespace ingot::grammar {

inline constexpr char32_t max_code_point = 0x10FFFF;

/// A set of Unicode scalar values. It never holds a surrogate.
class CharSet {
 public:
  struct Range {
    char32_t low;
    char32_t high;  ///< Included.

    auto operator<=>(const Range&) const = default;
  };

  CharSet() = default;
  explicit CharSet(std::vector<Range> ranges);
  CharSet(std::initializer_list<Range> ranges) : CharSet{std::vector(ranges)} {}

  static CharSet of(char32_t character) { return {{character, character}}; }
  static CharSet all() { return {{0, max_code_point}}; }

  /// A general category by its short name, such as "L" or "Nd".
  static std::optional<CharSet> category(std::string_view name);

  /// What running text is made of: all but controls, rare blanks and what opens a marker or ends a JSON string.
  /// Most tokens have no other character, and a mask takes those by their length where a grammar lets it.
  static const CharSet& plain();

  /// In order, and apart from each other.
  const std::vector<Range>& ranges() const { return ranges_; }
  bool empty() const { return ranges_.empty(); }
  bool contains(char32_t character) const;
  bool contains(const CharSet& other) const { return (*this & other) == other; }

  CharSet operator~() const;
  CharSet operator|(const CharSet& other) const;
  CharSet operator&(const CharSet& other) const;
  bool operator==(const CharSet&) const = default;
  bool operator<(const CharSet& other) const { return ranges_ < other.ranges_; }

 private:
  std::vector<Range> ranges_;
};

}  // namespace ingot::grammar
