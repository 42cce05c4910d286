#pragma once

#include <ingot/text_file.hpp>
#include <memory>
#include <optional>
#include <string>

namespace ingot::cli {

/// Reads what a user types: in a terminal with line editing and history, and otherwise plainly.
class LineReader {
 public:
  LineReader();
  ~LineReader();
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  bool is_terminal() const { return editor_ != nullptr; }

  struct Input {
    std::string text;
    bool is_quoted = false;
  };

  /// A line; or the lines from one that opens with its only `"""` to one that ends with the same. Empty after Ctrl-C,
  /// and none at the end of the input. Throws Error (bad_file) if a pipe is not text, or ends between the quotes.
  std::optional<Input> read();

 private:
  class Editor;

  /// Without its line end. Throws Error (cancelled) for Ctrl-C.
  std::optional<std::string> read_line(const char* prompt);

  std::unique_ptr<Editor> editor_;
  TextReader pipe_{"-"};
};

}  // namespace ingot::cli
