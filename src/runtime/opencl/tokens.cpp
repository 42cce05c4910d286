#include "runtime/opencl/tokens.hpp"

#include <algorithm>
#include <cctype>

namespace ingot::opencl {
namespace {

bool is_in_a_word(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// Where a literal or a line comment stops: at `closer` or at the end of its line, unless a backslash escapes that.
std::size_t stop_of(std::string_view text, char closer) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != closer && text[at] != '\n') {
    if (text[at] == '\\') at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
    ++at;
  }
  return at;
}

/// Of the token, comment or blank at the start of `text`. It may pass the end.
std::size_t length_of_first(std::string_view text) {
  if (text.starts_with("//")) return stop_of(text, '\n');
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size()) + 2;
  if (text.front() == '"' || text.front() == '\'') {
    const std::size_t stop = stop_of(text, text.front());
    return stop < text.size() && text[stop] == '\n' ? stop : stop + 1;
  }
  for (const std::string_view whole : {"\\\r\n", "\\\n", "##", "..."}) {
    if (text.starts_with(whole)) return whole.size();
  }
  return std::max<std::size_t>(std::ranges::find_if_not(text, is_in_a_word) - text.begin(), 1);
}

bool is_blank(std::string_view piece) {
  return std::isspace(static_cast<unsigned char>(piece.front())) != 0 || piece.starts_with('\\') ||
         piece.starts_with("//") || piece.starts_with("/*");
}

}  // namespace

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  bool is_in_a_directive = false;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, length_of_first(text));
    text.remove_prefix(piece.size());
    const bool ends_a_directive = is_in_a_directive && piece == end_of_directive;
    if (ends_a_directive || !is_blank(piece)) tokens.push_back(piece);
    is_in_a_directive = piece == "#" || (is_in_a_directive && !ends_a_directive);
  }
  tokens.push_back(end_of_directive);
  return tokens;
}

}  // namespace ingot::opencl
