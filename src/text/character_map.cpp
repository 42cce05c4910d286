// The table is the size of its trie in 32 bits, the trie, and the replacements. A unit of the trie has the byte that
// leads to it in its low 8 bits, whether a key ends there in bit 8, and from bit 10 on what to XOR its index with to
// reach its children, which bit 9 scales by 256. The child for the byte 0 holds the offset of the key's replacement.
#include "text/character_map.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "io/base64.hpp"
#include "io/utf8.hpp"

namespace ingot::text {
namespace {

constexpr std::uint32_t is_value_bit = 1U << 31;
constexpr std::size_t longest_mapped_cluster = 5;
constexpr std::size_t max_replacement_bytes = 64;

std::uint32_t children_offset(std::uint32_t unit) { return (unit >> 10) << ((unit & 0x200U) >> 6); }

std::string from_base64(std::string_view text) {
  std::string bytes;
  std::size_t bits = 0;
  for (std::size_t i = 0; i < text.size() && text[i] != '='; ++i) {
    const std::size_t digit = io::base64_digits.find(text[i]);
    if (digit == std::string_view::npos) fail(ErrorCode::bad_file, "precompiled_charsmap is not Base64");
    bits = bits << 6 | digit;
    if (i % 4 > 0) bytes += static_cast<char>(bits >> (6 - i % 4 * 2));
  }
  return bytes;
}

/// What a reader takes for one character.
std::string_view first_cluster(std::string_view text) {
  std::string_view rest = text;
  utf8proc_int32_t state = 0;
  for (auto last = static_cast<utf8proc_int32_t>(take_code_point(rest)); !rest.empty();) {
    std::string_view after = rest;
    const auto next = static_cast<utf8proc_int32_t>(take_code_point(after));
    if (utf8proc_grapheme_break_stateful(last, next, &state)) break;
    last = next;
    rest = after;
  }
  return text.substr(0, text.size() - rest.size());
}

}  // namespace

CharacterMap::CharacterMap(std::string_view base64) {
  const std::string table = from_base64(base64);
  std::uint32_t bytes = 0;
  std::memcpy(&bytes, table.data(), std::min(table.size(), sizeof bytes));
  if (bytes < sizeof bytes || sizeof bytes + std::size_t{bytes} > table.size()) {
    fail(ErrorCode::bad_file, "precompiled_charsmap is cut off");
  }
  trie_.resize(bytes / sizeof bytes);
  std::memcpy(trie_.data(), table.data() + sizeof bytes, trie_.size() * sizeof bytes);
  replacements_ = table.substr(sizeof bytes + bytes);
}

MarkedText CharacterMap::operator()(MarkedView source) const {
  MarkedText result;
  while (!source.text.empty()) {
    const MarkedView cluster = source.part(0, first_cluster(source.text).size());
    source = source.part(cluster.text.size());
    if (const auto whole =
            cluster.text.size() <= longest_mapped_cluster ? replacement_for(cluster.text) : std::nullopt) {
      result.text += *whole;
    } else {
      for (std::string_view rest = cluster.text; !rest.empty(); rest.remove_prefix(first_character(rest).size())) {
        result.text += replacement_for(first_character(rest)).value_or(first_character(rest));
      }
    }
    mark_as(result, cluster);
  }
  return result;
}

std::optional<std::string_view> CharacterMap::replacement_for(std::string_view text) const {
  const auto unit_at = [this](std::size_t index) { return index < trie_.size() ? trie_[index] : is_value_bit; };
  std::size_t index = children_offset(trie_.front());
  for (const unsigned char byte : text) {
    const std::uint32_t unit = unit_at(index ^= byte);
    if (byte == 0 || (unit & (is_value_bit | 0xFFU)) != byte) break;
    index ^= children_offset(unit);
    if ((unit & 0x100U) == 0) continue;
    const std::size_t offset = std::min<std::size_t>(unit_at(index) & ~is_value_bit, replacements_.size());
    std::string_view found = std::string_view{replacements_}.substr(offset, max_replacement_bytes);
    found = found.substr(0, found.find('\0'));
    if (find_invalid_utf8(found) == std::string_view::npos) return found;
    break;  // The table is damaged.
  }
  return std::nullopt;
}

}  // namespace ingot::text
