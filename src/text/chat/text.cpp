#include "text/chat/text.hpp"

#include <algorithm>

namespace ingot::chat {
namespace {

auto first_range_past(const std::vector<TextRange>& ranges, std::size_t offset) {
  return std::ranges::upper_bound(ranges, offset, {}, &TextRange::end);
}

}  // namespace

Author Text::author_at(std::size_t offset) const {
  const auto range = first_range_past(user_ranges_, offset);
  return range != user_ranges_.end() && range->begin <= offset ? Author::user : Author::program;
}

void Text::append(std::string_view bytes, Author author) {
  charge_.add(bytes.size());
  if (author == Author::user) mark(size(), size() + bytes.size());
  bytes_ += bytes;
}

void Text::append(const Text& other, std::size_t begin, std::size_t end) {
  const std::size_t start = size();
  append(other.view().substr(begin, end - begin));
  for (auto range = first_range_past(other.user_ranges_, begin);
       range != other.user_ranges_.end() && range->begin < end; ++range) {
    mark(start + std::max(range->begin, begin) - begin, start + std::min(range->end, end) - begin);
  }
}

Text Text::slice(std::size_t begin, std::size_t end) const {
  Text part;
  part.append(*this, begin, end);
  return part;
}

void Text::mark(std::size_t begin, std::size_t end) {
  if (begin == end) return;
  if (!user_ranges_.empty() && user_ranges_.back().end == begin) {
    user_ranges_.back().end = end;
  } else {
    charge_.add(sizeof(TextRange));
    user_ranges_.push_back({begin, end});
  }
}

}  // namespace ingot::chat
