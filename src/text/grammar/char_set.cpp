#include "text/grammar/char_set.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <map>
#include <string>

namespace ingot::grammar {
namespace {

constexpr CharSet::Range surrogates{0xD800, 0xDFFF};

auto read_categories() {
  std::map<std::string, std::vector<CharSet::Range>, std::less<>> categories;
  for (utf8proc_int32_t low = 0, end = 1; low <= utf8proc_int32_t{max_code_point}; low = end++) {
    const utf8proc_category_t category = utf8proc_category(low);
    while (end <= utf8proc_int32_t{max_code_point} && utf8proc_category(end) == category) ++end;
    const std::string name = utf8proc_category_string(low);
    for (const std::string& key : {name, name.substr(0, 1)}) {
      categories[key].push_back({static_cast<char32_t>(low), static_cast<char32_t>(end - 1)});
    }
  }
  return categories;
}

}  // namespace

CharSet::CharSet(std::vector<Range> ranges) {
  std::ranges::sort(ranges);
  const auto append = [&](char32_t low, char32_t high) {
    if (low > high) return;
    if (ranges_.empty() || low > ranges_.back().high + 1) ranges_.push_back({low, high});
    ranges_.back().high = std::max(ranges_.back().high, high);
  };
  for (const auto [low, high] : ranges) append(low, std::min<char32_t>(high, surrogates.low - 1));
  for (const auto [low, high] : ranges) append(std::max<char32_t>(low, surrogates.high + 1), high);
}

std::optional<CharSet> CharSet::category(std::string_view name) {
  static const auto categories = read_categories();
  const auto found = categories.find(name);
  return found == categories.end() ? std::nullopt : std::optional{CharSet{found->second}};
}

const CharSet& CharSet::plain() {
  static const CharSet set = ~CharSet{{0, 0x1F},  {'"', '"'},   {'<', '<'},       {'[', '\\'},
                                      {'{', '{'}, {0x7F, 0x9F}, {0x2028, 0x2029}, {0xFEFF, 0xFEFF}};
  return set;
}

bool CharSet::contains(char32_t character) const {
  const auto found = std::ranges::lower_bound(ranges_, character, {}, &Range::high);
  return found != ranges_.end() && found->low <= character;
}

CharSet CharSet::operator~() const {
  std::vector<Range> gaps;
  char32_t next = 0;
  for (const auto [low, high] : ranges_) {
    if (low > next) gaps.push_back({next, low - 1});
    next = high + 1;
  }
  gaps.push_back({next, max_code_point});
  return CharSet{std::move(gaps)};
}

CharSet CharSet::operator|(const CharSet& other) const {
  std::vector<Range> both = ranges_;
  both.insert(both.end(), other.ranges_.begin(), other.ranges_.end());
  return CharSet{std::move(both)};
}

CharSet CharSet::operator&(const CharSet& other) const {
  CharSet common;
  for (auto a = ranges_.begin(), b = other.ranges_.begin(); a != ranges_.end() && b != other.ranges_.end();) {
    const Range overlap{std::max(a->low, b->low), std::min(a->high, b->high)};
    if (overlap.low <= overlap.high) common.ranges_.push_back(overlap);
    ++(a->high < b->high ? a : b);
  }
  return common;
}

}  // namespace ingot::grammar
