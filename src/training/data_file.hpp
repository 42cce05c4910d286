#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <ingot/monitor.hpp>
#include <string_view>

namespace ingot::training {

/// Some of the data.
struct Passage {
  enum class Kind {
    stretch,       ///< The next part of a plain text.
    document,      ///< The whole "text" of a record.
    conversation,  ///< The JSON of a record that has "messages", or a "prompt" and a "completion".
  };

  std::string_view text;
  Kind kind;
  std::string_view place{};  ///< Of a record: its file and line.
};

/// Reads a file, a pipe or "-" once, in little memory. Throws Error (bad_file), with the number of a bad line.
///
/// Returns by how many tokens the count in a checkpoint of format 1 may differ for this data. Its writer dropped blank
/// lines, doubled some start and end tokens, and took JSON for plain text unless the file's name said otherwise.
std::int64_t read_passages(const std::filesystem::path& path, const Monitor& monitor,
                           const std::function<void(const Passage&)>& take);

}  // namespace ingot::training
