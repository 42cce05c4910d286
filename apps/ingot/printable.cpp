#include "printable.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

namespace ingot::cli {

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    const auto length = utf8proc_iterate(bytes, std::ssize(text), &character);
    const bool is_layout = character == '\t' || character == '\n' || text.starts_with("\r\n");
    if (length < 0) {
      shown += fmt::format("\\x{:02x}", *bytes);
    } else if (utf8proc_category(character) == UTF8PROC_CATEGORY_CC && !is_layout) {
      shown += fmt::format("\\u{:04x}", character);
    } else {
      shown += text.substr(0, length);
    }
    text.remove_prefix(length < 0 ? 1 : length);
  }
  return shown;
}

}  // namespace ingot::cli
