#pragma once

#include <string>
#include <string_view>

namespace ingot::cli {

/// The text with nothing in it that a terminal would obey, but for tabs and line ends. A control character is spelled
/// as in JSON, which therefore stays JSON, and a byte that is no part of a character as in C.
std::string printable(std::string_view text);

}  // namespace ingot::cli
