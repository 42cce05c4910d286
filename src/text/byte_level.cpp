#include "text/byte_level.hpp"

#include <array>
#include <optional>

#include "io/utf8.hpp"

namespace ingot::text {
namespace {

// Visible Latin-1 characters spell their own byte; the other 68 bytes take the code points from U+0100, in order.
constexpr auto character_of_byte = [] {
  std::array<char32_t, 256> characters{};
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < characters.size(); ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    characters[byte] = visible ? byte : spare++;
  }
  return characters;
}();

constexpr auto byte_of_character = [] {
  std::array<std::optional<char>, 256 + 68> bytes{};
  for (int byte = 0; byte < 256; ++byte) bytes[character_of_byte[byte]] = static_cast<char>(byte);
  return bytes;
}();

}  // namespace

void append_byte_level_spelling(std::string& spelling, std::string_view bytes) {
  for (const unsigned char byte : bytes) append_code_point(spelling, character_of_byte[byte]);
}

std::string byte_level_bytes(std::string_view spelling) {
  std::string bytes;
  for (std::string_view rest = spelling; !rest.empty();) {
    const char32_t character = take_code_point(rest);
    const auto byte = character < byte_of_character.size() ? byte_of_character[character] : std::nullopt;
    if (!byte) return std::string{spelling};
    bytes += *byte;
  }
  return bytes;
}

}  // namespace ingot::text
