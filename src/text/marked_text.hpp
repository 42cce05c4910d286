#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ingot::text {

/// Text, with a mark on each byte that comes from one of EncodeOptions::plain.
template <class String>
struct Marked {
  static constexpr char plain = '+';
  static constexpr char unmarked = '-';

  String text;
  String marks;  ///< As long as the text, or empty if no byte is plain.

  Marked<std::string_view> part(std::size_t begin, std::size_t size = std::string_view::npos) const {
    return {std::string_view{text}.substr(begin, size),
            marks.empty() ? std::string_view{} : std::string_view{marks}.substr(begin, size)};
  }

  bool any_plain() const noexcept { return marks.find(plain) != std::string_view::npos; }
  char mark() const noexcept { return any_plain() ? plain : unmarked; }  ///< For what is made from this text.
  bool partly_plain() const noexcept { return any_plain() && marks.find(unmarked) != std::string_view::npos; }
};

using MarkedText = Marked<std::string>;
using MarkedView = Marked<std::string_view>;

/// Marks what has been appended to `result` since the last call as made from `source`.
inline void mark_as(MarkedText& result, MarkedView source) {
  if (!source.marks.empty()) result.marks.resize(result.text.size(), source.mark());
}

}  // namespace ingot::text
