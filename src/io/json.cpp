#include "io/json.hpp"

#include "io/file.hpp"
#include "runtime/fail.hpp"

namespace ingot::io {
namespace {

// Copying or printing a value recurses, and each takes far more memory than its text, so both are bounded before
// anything is built. The parser's own callback could do this, but makes parsing quadratic in the number of objects.
void check_limits(std::string_view text, std::string_view origin) {
  std::size_t values = 0;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == '[' || c == '{' || c == ',') {
      if (c != ',' && ++depth > max_json_depth) {
        fail(ErrorCode::bad_file, "{}: JSON is nested more than {} levels deep", origin, max_json_depth);
      }
      if (++values > max_json_values)
        fail(ErrorCode::bad_file, "{}: JSON has more than {} values", origin, max_json_values);
    }
  }
}

}  // namespace

Json parse_json_object(std::string_view text, std::string_view origin) {
  check_limits(text, origin);
  try {
    Json value = Json::parse(text);
    if (!value.is_object())
      fail(ErrorCode::bad_file, "{}: expected a JSON object, found {}", origin, value.type_name());
    return value;
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();  // "[json.exception.parse_error.101] parse error at line 1, ..."
    fail(ErrorCode::bad_file, "{}: not valid JSON in UTF-8, or cut off: {}", origin,
         reason.substr(reason.find(' ') + 1, 200));
  }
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
