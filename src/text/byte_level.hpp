#pragma once

#include <string>
#include <string_view>

// A byte-level vocabulary spells each of the 256 bytes as one visible character: a space is "Ġ".
namespace ingot::text {

void append_byte_level_spelling(std::string& spelling, std::string_view bytes);

/// The reverse. A spelling with any other character in it stands for its own bytes.
std::string byte_level_bytes(std::string_view spelling);

}  // namespace ingot::text
