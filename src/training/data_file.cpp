#include "training/data_file.hpp"

#include <algorithm>
#include <cctype>
#include <string>
#include <system_error>

#include "io/utf8.hpp"
#include "training/json_records.hpp"
#include "training/text_buffer.hpp"

namespace ingot::training {
namespace {

constexpr std::size_t passage_bytes = std::size_t{64} << 10;

bool is_named_as_json(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension == ".jsonl" || extension == ".ndjson" || extension == ".json";
}

std::int64_t bytes_of_blank_lines(std::string_view text) {
  std::int64_t bytes = 0;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    if (line.find_first_not_of(" \t\n") == std::string_view::npos) bytes += std::ssize(line);
    text.remove_prefix(line.size());
  }
  return bytes;
}

}  // namespace

std::int64_t read_passages(const std::filesystem::path& path, const Monitor& monitor,
                           const std::function<void(const Passage&)>& take) {
  TextBuffer data{path};
  std::error_code no_size;
  const std::uint64_t size = file_size(path, no_size);
  const auto give = [&](const Passage& passage) {
    if (!passage.text.empty()) take(passage);
    monitor.report({"data", std::min(data.bytes_read(), size), no_size ? 0 : size});
  };

  std::int64_t leeway = 0;  // A few tokens for each passage, and two for each byte that was dropped.
  if (const bool is_named = is_named_as_json(path); is_named || starts_with_records(data)) {
    read_records(data, [&](const Passage& record) {
      give(record);
      leeway += 2;
    });
    return is_named ? leeway : leeway + static_cast<std::int64_t>(data.bytes_read());
  }
  while (data.at(0) != '\0') {
    std::size_t length = passage_bytes;
    while (is_continuation(data.at(length))) ++length;
    give({data.view(0, length), Passage::Kind::stretch});
    leeway += 4 + 2 * bytes_of_blank_lines(data.view(0, length));
    data.drop(length);
  }
  return leeway;
}

}  // namespace ingot::training
