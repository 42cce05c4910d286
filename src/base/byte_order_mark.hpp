#pragma once

#include <string_view>

namespace ingot {

/// Editors on Windows put one before UTF-8 text.
constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

}  // namespace ingot
