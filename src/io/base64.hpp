#pragma once

#include <string>
#include <string_view>

namespace ingot::io {

inline constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

inline std::string to_base64(std::string_view bytes) {
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view run = bytes.substr(first, 3);
    std::size_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i) bits = bits << 8 | (i < run.size() ? static_cast<unsigned char>(run[i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i) text += i <= run.size() ? base64_digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace ingot::io
