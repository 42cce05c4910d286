#include "io/utf8.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>

namespace ingot {
namespace {

// The second byte is what rules out overlong forms, surrogates and values above U+10FFFF.
bool may_follow_lead(unsigned char lead, unsigned char second) {
  switch (lead) {
    case 0xE0: return second >= 0xA0;
    case 0xED: return second < 0xA0;
    case 0xF0: return second >= 0x90;
    case 0xF4: return second < 0x90;
    default: return true;
  }
}

}  // namespace

// utf8proc cannot tell an unfinished character from an invalid one, nor say how long either is.
Utf8Prefix scan_utf8(std::string_view bytes) noexcept {
  using enum Utf8Prefix::Kind;
  const auto lead = static_cast<unsigned char>(bytes.front());
  if (lead < 0x80) return {whole, 1};
  if (lead < 0xC2 || lead > 0xF4) return {invalid, 1};

  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  for (std::size_t i = 1; i < length; ++i) {
    if (i == bytes.size()) return {unfinished, i};
    if (!is_continuation(bytes[i]) || (i == 1 && !may_follow_lead(lead, bytes[i]))) return {invalid, i};
  }
  return {whole, length};
}

std::size_t find_invalid_utf8(std::string_view bytes) noexcept {
  for (std::size_t offset = 0; offset < bytes.size();) {
    const Utf8Prefix prefix = scan_utf8(bytes.substr(offset));
    if (prefix.kind != Utf8Prefix::Kind::whole) return offset;
    offset += prefix.length;
  }
  return std::string_view::npos;
}

bool ends_within_character(std::string_view bytes) noexcept {
  for (std::size_t length = 1; length <= std::min<std::size_t>(bytes.size(), 3); ++length) {
    if (scan_utf8(bytes.substr(bytes.size() - length)).kind == Utf8Prefix::Kind::unfinished) return true;
  }
  return false;
}

std::string_view first_character(std::string_view text) noexcept { return text.substr(0, scan_utf8(text).length); }

std::string_view last_character(std::string_view text) noexcept {
  std::size_t start = text.size() - 1;
  while (is_continuation(text[start])) --start;
  return text.substr(start);
}

char32_t take_code_point(std::string_view& text) noexcept {
  utf8proc_int32_t code_point = 0;
  text.remove_prefix(
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code_point));
  return code_point;
}

void append_code_point(std::string& text, char32_t code_point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code_point), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), length);
}

}  // namespace ingot
