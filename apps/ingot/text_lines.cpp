#include "text_lines.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ingot/bytes.hpp>
#include <ingot/text_file.hpp>
#include <nlohmann/json.hpp>

#include "terminal.hpp"

namespace ingot::cli {
namespace {

constexpr std::size_t max_text_line_bytes = std::size_t{16} << 20;

/// Whether a first line starts an object or a list of JSON, even one that goes on or is damaged.
bool starts_json(std::string_view line) {
  line.remove_prefix(line.find_first_not_of(" \t"));
  if (!line.starts_with('{') && !line.starts_with('[')) return false;
  const std::size_t next = line.find_first_not_of(" \t", 1);
  return next == std::string_view::npos || line[next] == '"' || line[next] == (line.front() == '[' ? '{' : '}');
}

std::string text_of_record(std::string_view line, const TextReader& reader) {
  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) { return depth <= 1; };
  const Json record = Json::parse(line, is_shallow, /*allow_exceptions=*/false);
  if (record.is_object() && record.contains("text") && record["text"].is_string()) return record["text"];
  throw Error{ErrorCode::bad_file,
              fmt::format(R"({}: in a file of JSON, each line must be one object of valid JSON with a string "text")",
                          reader.place())};
}

}  // namespace

void TextLines::declare(Arguments& arguments) {
  arguments.option("--input FILE", input_, "A text on each line, or JSON Lines with \"text\"; - for standard input");
  arguments.flag("--truncate", truncate_, "Cut a text that is too long for the model, which is otherwise an error");
}

void TextLines::read() {
  if (!input_) throw UsageError{"--input is required"};
  TextReader reader{*input_};
  name_ = reader.name();
  bool is_json = false;
  for (std::int64_t number = 1;; ++number) {
    std::string_view line = reader.read_line(max_text_line_bytes);
    if (line.empty()) break;
    if (line.ends_with('\n')) line.remove_suffix(1);
    if (line.size() > max_text_line_bytes) {
      throw Error{ErrorCode::bad_file,
                  fmt::format("{}: over the limit of {}", reader.place(), format_bytes(max_text_line_bytes))};
    }
    if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
    if (texts_.empty()) is_json = starts_json(line);
    if (!is_json && !texts_.empty() && line.starts_with('{') && line.ends_with('}') &&
        line.find(R"("text":)") != std::string_view::npos) {
      throw Error{ErrorCode::bad_file, fmt::format("{}: this is a record of JSON, but line {} is not", reader.place(),
                                                   line_numbers_.front())};
    }
    texts_.push_back(is_json ? text_of_record(line, reader) : std::string{line});
    line_numbers_.push_back(number);
  }
}

ReadOptions TextLines::options() const {
  return {truncate_, [this](std::size_t index) { return fmt::format("{}, line {}", name_, line_numbers_[index]); },
          terminal_monitor()};
}

std::string json_list(const std::vector<float>& numbers) { return fmt::format("[{}]", fmt::join(numbers, ",")); }

}  // namespace ingot::cli
