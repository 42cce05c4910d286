#pragma once

#include <filesystem>
#include <functional>
#include <ingot/monitor.hpp>
#include <string_view>

namespace ingot::training {

/// Some of the data: a whole document of JSON Lines, or a stretch of a plain text.
struct Passage {
  std::string_view text;
  bool starts_document;
  bool ends_document;
};

/// Reads a file or a pipe once, in little memory. A byte-order mark, the CR of CRLF and blank lines are dropped, so the
/// passages are those of the clean file. Throws Error (bad_file), with the number of a bad line.
void read_passages(const std::filesystem::path& path, const Monitor& monitor,
                   const std::function<void(const Passage&)>& take);

}  // namespace ingot::training
