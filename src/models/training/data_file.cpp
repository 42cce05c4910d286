#include "models/training/data_file.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <ingot/bytes.hpp>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "io/json.hpp"
#include "runtime/fail.hpp"
#include "text/utf8.hpp"

namespace ingot::training {
namespace {

constexpr std::size_t max_json_line_bytes = std::size_t{16} << 20;
constexpr std::size_t passage_bytes = std::size_t{64} << 10;

/// The lines of a file that are not blank, as UTF-8. A line past `limit` comes in parts.
class LineReader {
 public:
  LineReader(const std::filesystem::path& path, std::size_t limit)
      : path_{path}, limit_{limit}, file_{std::fopen(path.c_str(), "rb")} {
    if (!file_) fail_to_read();
  }

  /// False at the end of the file.
  bool advance() {
    while (is_whole_ ? read_new_line() : read_part()) {
      if (!is_whole_ || !starts_line_ || line_.find_first_not_of(" \t\r") != std::string::npos) return true;
    }
    return false;
  }

  /// Reads on in the current line, if it is only a part, and keeps the new limit for later ones.
  void raise_limit(std::size_t limit) {
    limit_ = limit;
    if (is_whole_) return;
    rest_ = line_ + rest_;
    read_part();
  }

  const std::string& line() const { return line_; }
  bool is_whole() const { return is_whole_; }  ///< Or the last part.
  std::uint64_t bytes_read() const { return bytes_read_; }
  std::string place() const { return fmt::format("{}, line {}", path_.string(), number_); }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  [[noreturn]] void fail_to_read() const {
    fail(ErrorCode::bad_file, "{}: {}", path_.string(), std::generic_category().message(errno));
  }

  /// The next byte, after any CR that ends a line.
  int next_byte() {
    int byte = getc_unlocked(file_.get());
    if (byte == '\r') {
      const int after = getc_unlocked(file_.get());
      if (after == '\n' || after == EOF) byte = after;
      if (byte == '\r') std::ungetc(after, file_.get());
    }
    if (byte == EOF && std::ferror(file_.get()) != 0) fail_to_read();
    ++bytes_read_;
    return byte;
  }

  bool read_new_line() {
    if (std::feof(file_.get()) != 0) return false;
    ++number_;
    return read_part();
  }

  bool read_part() {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    starts_line_ = is_whole_;
    line_ = std::exchange(rest_, {});
    for (is_whole_ = false; !is_whole_ && line_.size() <= limit_;) {
      const int byte = next_byte();
      is_whole_ = byte == '\n' || byte == EOF;
      if (!is_whole_) line_.push_back(static_cast<char>(byte));
      if (starts_line_ && line_ == byte_order_mark) line_.clear();
    }
    if (!is_whole_) keep_last_word();
    if (text::find_invalid_utf8(line_) != std::string::npos || line_.find('\0') != std::string::npos) {
      fail(ErrorCode::bad_file, "{}: not UTF-8 text; save the file as that, and uncompressed", place());
    }
    return true;
  }

  /// For the next part; in a text without spaces, the last character.
  void keep_last_word() {
    std::size_t cut = line_.rfind(' ');
    if (cut == std::string::npos || cut < limit_ / 2) {
      cut = limit_;
      while (cut > limit_ - 3 && (static_cast<unsigned char>(line_[cut]) & 0xC0U) == 0x80U) --cut;
    }
    rest_ = line_.substr(cut);
    line_.resize(cut);
  }

  std::filesystem::path path_;
  std::size_t limit_;
  std::unique_ptr<std::FILE, Close> file_;
  std::string line_;
  std::string rest_;
  bool starts_line_ = true;
  bool is_whole_ = true;
  std::uint64_t number_ = 0;
  std::uint64_t bytes_read_ = 0;
};

/// A pipe has no extension to go by.
bool is_json_lines(const std::filesystem::path& path, std::string_view first_line) {
  if (!path.has_extension()) return first_line.starts_with('{');
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension == ".jsonl" || extension == ".ndjson" || extension == ".json";
}

std::string text_of_record(const LineReader& lines) {
  if (lines.line().starts_with('[') || lines.line() == "{") {
    fail(ErrorCode::bad_file, "{}: not JSON Lines, which has one whole object on each line", lines.place());
  }
  if (!lines.is_whole()) {
    fail(ErrorCode::bad_file, "{}: over the limit of {} for a line", lines.place(), format_bytes(max_json_line_bytes));
  }
  io::Json text = io::parse_json_object(lines.line(), lines.place())["text"];
  if (!text.is_string()) fail(ErrorCode::bad_file, "{}: the object has no \"text\" that is a string", lines.place());
  return std::move(text.get_ref<std::string&>());
}

}  // namespace

void read_passages(const std::filesystem::path& path, const Monitor& monitor,
                   const std::function<void(const Passage&)>& take) {
  LineReader lines{path, passage_bytes};
  if (!lines.advance()) return;
  const bool is_json = is_json_lines(path, lines.line());
  if (is_json) lines.raise_limit(max_json_line_bytes);
  if (!is_json && lines.line().starts_with('{') && lines.line().find("\"text\"") != std::string::npos) {
    monitor.warn(fmt::format("{}: read as plain text; for JSON Lines, its name must end in .jsonl", path.string()));
  }
  std::error_code no_size;
  const std::uint64_t size = file_size(path, no_size);
  bool is_first = true;
  const auto give = [&](std::string_view text) {
    if (!text.empty()) take({text, std::exchange(is_first, is_json), is_json});
    monitor.report({"data", std::min(lines.bytes_read(), size), no_size ? 0 : size});
  };

  std::string gathered;
  for (bool has_line = true; has_line; has_line = lines.advance()) {
    if (is_json) {
      give(text_of_record(lines));
      continue;
    }
    gathered.append(lines.line()).append(lines.is_whole() ? "\n" : "");
    if (gathered.size() >= passage_bytes) give(std::exchange(gathered, {}));
  }
  give(gathered);
}

}  // namespace ingot::training
