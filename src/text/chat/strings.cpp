#include "text/chat/strings.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "io/utf8.hpp"

namespace ingot::chat {
namespace {

constexpr std::size_t not_found = std::string_view::npos;

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

bool starts_with_space(std::string_view bytes) { return is_space(take_code_point(bytes)); }

bool ends_line(char32_t c) {
  return (c >= '\n' && c <= '\r') || (c >= 0x1C && c <= 0x1E) || c == 0x85 || c == 0x2028 || c == 0x2029;
}

std::string_view character_at(std::string_view bytes, Side side) {
  return side == Side::left ? first_character(bytes) : last_character(bytes);
}

void remove_bytes(std::string_view& bytes, std::size_t count, Side side) {
  side == Side::left ? bytes.remove_prefix(count) : bytes.remove_suffix(count);
}

// `part` lies within `whole`.
Text part_of(const Text& whole, std::string_view part) {
  const auto begin = static_cast<std::size_t>(part.data() - whole.view().data());
  return whole.slice(begin, begin + part.size());
}

// The bytes between one side and the separator that is nearest to it, or npos.
std::size_t distance_to_separator(std::string_view bytes, const Value& separator, Side from) {
  if (separator.is(Kind::none)) {
    for (std::string_view rest = bytes; !rest.empty(); remove_bytes(rest, character_at(rest, from).size(), from)) {
      if (starts_with_space(character_at(rest, from))) return bytes.size() - rest.size();
    }
    return not_found;
  }
  if (from == Side::left) return search(bytes, separator.as_bytes());
  const std::size_t found = search_backwards(bytes, separator.as_bytes());
  return found == not_found ? found : bytes.size() - found - separator.as_text().size();
}

}  // namespace

bool is_space(char32_t code_point) {
  constexpr std::u32string_view others = U" \t\x1F\xA0\x1680\x202F\x205F\x3000";
  return ends_line(code_point) || (code_point >= 0x2000 && code_point <= 0x200A) ||
         others.find(code_point) != not_found;
}

std::size_t count_characters(std::string_view bytes) {
  Budget::spend_on_scan(bytes.size());
  return bytes.size() - static_cast<std::size_t>(std::ranges::count_if(bytes, continues_character));
}

std::size_t skip_characters(std::string_view bytes, std::size_t offset, std::int64_t count) {
  for (; count > 0 && offset < bytes.size(); --count) offset += first_character(bytes.substr(offset)).size();
  for (; count < 0 && offset > 0; ++count) offset -= last_character(bytes.substr(0, offset)).size();
  return offset;
}

// The standard search can take quadratic time, which nobody would pay for.
std::size_t search(std::string_view bytes, std::string_view part, std::size_t offset) {
  if (part.empty()) return offset;
  while (true) {
    const std::size_t found = bytes.find(part.front(), offset);
    Budget::spend_on_copy(std::min(found, bytes.size()) - offset + part.size() + 32);
    if (found == not_found || bytes.substr(found).starts_with(part)) return found;
    offset = found + 1;
  }
}

std::size_t search_backwards(std::string_view bytes, std::string_view part) {
  for (; bytes.size() >= part.size(); bytes.remove_suffix(1)) {
    Budget::spend_on_copy(part.size() + 32);
    if (bytes.ends_with(part)) return bytes.size() - part.size();
  }
  return not_found;
}

std::string_view strip(std::string_view bytes, Side side, std::optional<std::string_view> characters) {
  if (side == Side::both) return strip(strip(bytes, Side::left, characters), Side::right, characters);
  while (!bytes.empty()) {
    Budget::spend();
    const std::string_view character = character_at(bytes, side);
    if (characters ? search(*characters, character) == not_found : !starts_with_space(character)) break;
    remove_bytes(bytes, character.size(), side);
  }
  return bytes;
}

Text strip(const Text& text, Side side, const Value& characters) {
  if (characters.is(Kind::none)) return part_of(text, strip(text.view(), side));
  return part_of(text, strip(text.view(), side, characters.as_bytes()));
}

List split(const Text& text, const Value& separator, std::int64_t limit, Side from) {
  const bool at_spaces = separator.is(Kind::none);
  if (!at_spaces && separator.as_bytes().empty()) fail(ErrorCode::bad_file, "the separator is empty");
  if (at_spaces) Budget::spend(text.size() / 2);
  List parts;
  for (std::string_view rest = text.view();;) {
    if (at_spaces) rest = strip(rest, from);
    if (at_spaces && rest.empty()) break;
    const std::size_t size =
        std::cmp_equal(parts.size(), limit) ? not_found : distance_to_separator(rest, separator, from);
    const bool takes_start = from == Side::left || size == not_found;
    parts.push(Value{part_of(text, takes_start ? rest.substr(0, size) : rest.substr(rest.size() - size))});
    if (size == not_found) break;
    remove_bytes(rest, size + (at_spaces ? 0 : separator.as_text().size()), from);
  }
  if (from == Side::left) return parts;
  List reversed;
  for (std::size_t i = parts.size(); i-- > 0;) reversed.push(parts[i]);
  return reversed;
}

List split_lines(const Text& text) {
  Budget::spend(text.size() / 4);
  List lines;
  std::size_t begin = 0;
  for (std::string_view rest = text.view(); !rest.empty();) {
    const std::size_t end = text.size() - rest.size();
    if (rest.starts_with("\r\n")) rest.remove_prefix(1);
    if (!ends_line(take_code_point(rest))) continue;
    lines.push(Value{text.slice(begin, end)});
    begin = text.size() - rest.size();
  }
  if (begin < text.size()) lines.push(Value{text.slice(begin, text.size())});
  return lines;
}

Text replace(const Text& text, std::string_view old, const Text& replacement, std::int64_t limit) {
  Text result;
  std::size_t copied = 0;
  std::size_t found = search(text.view(), old);
  for (std::int64_t count = 0; count != limit && found != not_found; ++count) {
    result.append(text, copied, found);
    result.append(replacement);
    copied = found + old.size();
    if (copied == text.size()) break;
    found = old.empty() ? skip_characters(text.view(), copied, 1) : search(text.view(), old, copied);
  }
  result.append(text, copied, text.size());
  return result;
}

Text escape_html(const Text& text) {
  Text result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string_view spelling = text.view().substr(i, 1);
    switch (spelling.front()) {
      case '&': spelling = "&amp;"; break;
      case '<': spelling = "&lt;"; break;
      case '>': spelling = "&gt;"; break;
      case '"': spelling = "&#34;"; break;
      case '\'': spelling = "&#39;"; break;
      default: break;
    }
    result.append(spelling, text.author_at(i));
  }
  return result;
}

}  // namespace ingot::chat
