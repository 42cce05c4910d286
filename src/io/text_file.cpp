#include <cerrno>
#include <cstdio>
#include <ingot/bytes.hpp>
#include <ingot/text_file.hpp>
#include <system_error>
#include <utility>

#include "base/byte_order_mark.hpp"
#include "base/fail.hpp"
#include "io/utf8.hpp"

namespace ingot {

struct TextReader::State {
  struct Close {
    void operator()(std::FILE* stream) const {
      if (stream != stdin) std::fclose(stream);
    }
  };

  [[noreturn]] void fail_to_read() const {
    const int number = errno;
    fail(ErrorCode::bad_file, "{}: {}", name, std::generic_category().message(number));
  }

  /// A CR counts as LF at once, and an LF after it as nothing, so that a pipe is never asked for the next line.
  int next_byte() {
    const int byte = getc_unlocked(file.get());
    if (byte == EOF) return byte;
    ++bytes_read;
    if (options.exact) return byte;
    if (std::exchange(is_after_return, byte == '\r') && byte == '\n') return next_byte();
    return byte == '\r' ? '\n' : byte;
  }

  void read_part(std::size_t limit) {
    constexpr std::size_t longest_character = 4;
    line.clear();
    for (int byte = 0; byte != '\n' && (byte = next_byte()) != EOF;) {
      line.push_back(static_cast<char>(byte));
      if (line.size() <= limit) continue;
      if (line.size() - limit >= longest_character || !ends_within_character(line)) break;
    }
    if (std::ferror(file.get()) != 0) fail_to_read();
  }

  std::string name;
  TextOptions options;
  /// A C stream, since libc++'s ifstream takes a failed read, such as that of a folder, for the end of the file.
  std::unique_ptr<std::FILE, Close> file;
  std::string line;
  std::uint64_t line_number = 0;
  std::uint64_t bytes_read = 0;
  bool is_after_return = false;
};

TextReader::TextReader(const std::filesystem::path& path, const TextOptions& options)
    : state_{std::make_unique<State>(State{path == "-" ? "standard input" : path.string(), options})} {
  state_->file.reset(path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  if (!state_->file) state_->fail_to_read();
}

TextReader::~TextReader() = default;
TextReader::TextReader(TextReader&& other) noexcept = default;
TextReader& TextReader::operator=(TextReader&& other) noexcept = default;

std::string_view TextReader::read_line(std::size_t limit) {
  State& state = *state_;
  const bool starts_line = state.line.empty() || state.line.ends_with('\n');
  state.read_part(limit);
  const std::string_view line = state.line;
  if (line.empty()) return line;
  if (starts_line) ++state.line_number;

  const bool exact = state.options.exact;
  if (find_invalid_utf8(line) != std::string_view::npos) {
    fail(ErrorCode::bad_file, "{}: not UTF-8 text; save the file as that, and uncompressed", place());
  }
  if (!exact && line.find('\0') != std::string_view::npos) {  // UTF-16 without a byte-order mark is otherwise valid.
    fail(ErrorCode::bad_file, "{}: not UTF-8 text, since it has a zero byte, as UTF-16 and binary files do", place());
  }
  if (exact || !starts_line) return line;
  const std::string_view plain = without_byte_order_mark(line);  // Files that were joined have one each.
  return plain.empty() ? read_line(limit) : plain;
}

std::string TextReader::read_rest(std::size_t limit) {
  constexpr std::size_t part_bytes = std::size_t{64} << 10;
  std::string text;
  for (std::string_view part; !(part = read_line(part_bytes)).empty();) {
    if (part.size() > limit - text.size()) {
      fail(ErrorCode::bad_file, "{}: over the limit of {}", name(), format_bytes(limit));
    }
    text += part;
  }
  return text;
}

const std::string& TextReader::name() const noexcept { return state_->name; }

std::string TextReader::place() const { return fmt::format("{}, line {}", name(), state_->line_number); }

std::uint64_t TextReader::bytes_read() const noexcept { return state_->bytes_read; }

}  // namespace ingot
