#include "io/json.hpp"

#include <array>
#include <limits>
#include <string>
#include <utility>

#include "base/fail.hpp"
#include "io/file.hpp"

namespace ingot::io {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
constexpr auto float_key = "__float__";
constexpr std::array<std::pair<std::string_view, double>, 3> float_words{
    {{"NaN", std::numeric_limits<double>::quiet_NaN()}, {"Infinity", unbounded}, {"-Infinity", -unbounded}}};

/// Calls `visit` with the offset of each character that is no part of a string.
template <class Visit>
void for_each_outside_strings(std::string_view text, const Visit& visit) {
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      visit(i);
    } else if (text[i] == '\\') {
      ++i;
    }
  }
}

// Copying or printing a value recurses, and each takes far more memory than its text, so both are bounded before
// anything is built. The parser's own callback could do this, but makes parsing quadratic in the number of objects.
void check_limits(std::string_view text, std::string_view origin) {
  std::size_t values = 0;
  int depth = 0;
  for_each_outside_strings(text, [&](std::size_t offset) {
    const char c = text[offset];
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > max_json_depth) {
      fail(ErrorCode::bad_file, "{}: JSON is nested more than {} levels deep", origin, max_json_depth);
    }
    if ((c == '[' || c == '{' || c == ',') && ++values > max_json_values) {
      fail(ErrorCode::bad_file, "{}: JSON has more than {} values", origin, max_json_values);
    }
  });
}

/// Empty if the text has none of the words.
std::string with_floats_as_objects(std::string_view text) {
  std::string result;
  std::size_t copied = 0;
  for_each_outside_strings(text, [&](std::size_t offset) {
    const std::size_t before = offset == 0 ? 0 : offset - 1;
    if (std::string_view{":,[ \t\r\n"}.find(text[before]) == std::string_view::npos) return;
    for (const auto& entry : float_words) {
      if (!text.substr(offset).starts_with(entry.first)) continue;
      result += fmt::format(R"({}{{"{}":"{}"}})", text.substr(copied, offset - copied), float_key, entry.first);
      copied = offset + entry.first.size();
    }
  });
  return copied == 0 ? result : result.append(text.substr(copied));
}

}  // namespace

Json parse_json(std::string_view text, std::string_view origin) {
  check_limits(text, origin);
  const std::string rewritten = with_floats_as_objects(text);
  try {
    return Json::parse(rewritten.empty() ? text : rewritten);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();  // "[json.exception.parse_error.101] parse error at line 1, ..."
    fail(ErrorCode::bad_file, "{}: not valid JSON in UTF-8, or cut off: {}", origin,
         reason.substr(reason.find(' ') + 1, 200));
  }
}

Json parse_json_object(std::string_view text, std::string_view origin) {
  Json value = parse_json(text, origin);
  if (!value.is_object()) fail(ErrorCode::bad_file, "{}: expected a JSON object, found {}", origin, value.type_name());
  return value;
}

std::optional<double> number_in(const Json& value) {
  if (value.is_number()) return value.get<double>();
  for (const auto& [word, number] : float_words) {
    if (value == Json{{float_key, word}}) return number;
  }
  return std::nullopt;
}

std::string as_written(const Json& value) {
  return value.is_object() && number_in(value) ? value.at(float_key).get<std::string>() : value.dump();
}

Json read_json_object(const std::filesystem::path& path) {
  const InputFile file{path};
  if (file.size() > max_json_bytes) {
    fail(ErrorCode::bad_file, "{}: {} bytes is over the limit of {} for JSON", path.string(), file.size(),
         max_json_bytes);
  }
  return parse_json_object(file.read_text(0, file.size()), path.string());
}

}  // namespace ingot::io
