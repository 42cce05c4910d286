#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace ingot::reply {

/// Where a marker starts in a text that is still being written, or else where it may yet start.
struct MarkerPlace {
  std::size_t offset;
  bool is_whole;
};

inline MarkerPlace find_marker(std::string_view text, std::string_view marker) {
  if (const std::size_t offset = text.find(marker); offset != std::string_view::npos) return {offset, true};
  std::size_t offset = text.size() - std::min(text.size(), marker.size());
  while (!marker.starts_with(text.substr(offset))) ++offset;
  return {offset, false};
}

}  // namespace ingot::reply
