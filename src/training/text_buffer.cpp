#include "training/text_buffer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ingot::training {

std::string_view TextBuffer::view(std::size_t offset, std::size_t length) {
  if (length > 0) at(offset + length - 1);
  return std::string_view{text_}.substr(std::min(start_ + offset, text_.size()), length);
}

void TextBuffer::drop(std::size_t length) {
  const std::string_view dropped = view(0, length);
  line_ += std::ranges::count(dropped, '\n');
  start_ += dropped.size();
}

std::string TextBuffer::place() const { return fmt::format("{}, line {}", reader_.name(), line_); }

bool TextBuffer::read_past(std::size_t offset) {
  constexpr std::size_t part_bytes = std::size_t{64} << 10;
  text_.erase(0, std::exchange(start_, 0));
  while (!has_ended_ && text_.size() <= offset) {
    const std::string_view part = reader_.read_line(part_bytes);
    text_ += part;
    has_ended_ = part.empty();
  }
  return offset < text_.size();
}

}  // namespace ingot::training
