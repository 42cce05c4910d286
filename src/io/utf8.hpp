#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ingot {

inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

/// Whether a byte of UTF-8 is a later one of its character.
constexpr bool is_continuation(unsigned char byte) { return (byte & 0xC0) == 0x80; }

/// What some bytes start with. One U+FFFD stands for the `length` bytes of a character that is not whole.
struct Utf8Prefix {
  enum class Kind { whole, unfinished, invalid };
  Kind kind;
  std::size_t length;
};

/// `bytes` must not be empty.
Utf8Prefix scan_utf8(std::string_view bytes) noexcept;

/// The offset of the first byte that is no part of a whole character, or npos.
std::size_t find_invalid_utf8(std::string_view bytes) noexcept;

/// Whether the last bytes are the start of a character, and not all of it.
bool ends_within_character(std::string_view bytes) noexcept;

// The rest take valid UTF-8 that is not empty.

std::string_view first_character(std::string_view text) noexcept;
std::string_view last_character(std::string_view text) noexcept;

/// Removes the first character from `text`.
char32_t take_code_point(std::string_view& text) noexcept;

void append_code_point(std::string& text, char32_t code_point);

}  // namespace ingot
