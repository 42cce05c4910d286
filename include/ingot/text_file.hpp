#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace ingot {

struct TextOptions {
  bool exact = false;  ///< Keeps byte-order marks, carriage returns and zero bytes.
};

/// Reads UTF-8 text from a file or a pipe, however an editor saved it: a line loses any byte-order mark, and CRLF and
/// CR become LF. Failures throw Error (bad_file) with the file's name, and for what is not UTF-8 text also the line.
/// For one thread at a time.
class TextReader {
 public:
  /// The path "-" stands for standard input.
  explicit TextReader(const std::filesystem::path& path, const TextOptions& options = {});
  ~TextReader();
  TextReader(TextReader&& other) noexcept;
  TextReader& operator=(TextReader&& other) noexcept;

  /// The next line with its '\n', which only the last may lack; nothing at the end. It never waits for more than that
  /// line. One of more than `limit` bytes comes in parts, each ending with the character that passes the limit.
  /// The view is valid until the next call.
  std::string_view read_line(std::size_t limit);

  /// All that is left. More than `limit` bytes are an error.
  std::string read_rest(std::size_t limit);

  /// The path, or "standard input".
  const std::string& name() const noexcept;

  /// The name and the number of the line that was read last, for a message.
  std::string place() const;

  /// As they are stored.
  std::uint64_t bytes_read() const noexcept;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace ingot
