#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <ingot/text_file.hpp>
#include <string>
#include <string_view>

namespace ingot::training {

/// The text of a file or a pipe that has not been dropped yet, which is read only as far as anyone looks.
class TextBuffer {
 public:
  explicit TextBuffer(const std::filesystem::path& path) : reader_{path} {}

  /// The byte at this offset, or 0 past the end.
  char at(std::size_t offset) {
    return start_ + offset < text_.size() || read_past(offset) ? text_[start_ + offset] : '\0';
  }

  /// Shorter only at the end. It is valid until the next call.
  std::string_view view(std::size_t offset, std::size_t length);

  void drop(std::size_t length);

  /// The file and the line of the first byte, for a message.
  std::string place() const;

  std::uint64_t bytes_read() const { return reader_.bytes_read(); }

 private:
  bool read_past(std::size_t offset);

  TextReader reader_;
  std::string text_;
  std::size_t start_ = 0;
  std::int64_t line_ = 1;
  bool has_ended_ = false;
};

}  // namespace ingot::training
