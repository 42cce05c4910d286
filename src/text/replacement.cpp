#include "text/replacement.hpp"

#include "io/utf8.hpp"
#include "text/json_fields.hpp"

namespace ingot::text {

std::string Replacement::operator()(std::string_view text) const {
  std::string replaced;
  for (std::size_t found = text.find(pattern); found != std::string_view::npos; found = text.find(pattern)) {
    replaced.append(text.substr(0, found)).append(content);
    text.remove_prefix(found + pattern.size());
  }
  replaced += text;
  return replaced;
}

Replacement read_replacement(const Json& step) {
  const Json& pattern = step.at("pattern");
  if (pattern.contains("Regex")) fail(ErrorCode::unsupported, "Replace with a Regex is not supported");
  Replacement replacement{pattern.at("String"), read_insertion(step, "content")};
  if (replacement.pattern.empty()) fail(ErrorCode::unsupported, "Replace with an empty pattern is not supported");
  return replacement;
}

Metaspace read_metaspace(const Json& step) {
  using enum Metaspace::Prepend;
  const std::string mark = read_insertion(step, "replacement");
  if (first_character(mark) != mark) fail(ErrorCode::bad_file, "the replacement '{}' is not one character", mark);

  const bool may_prepend = field_or(step, "add_prefix_space", true);  // What older files have in place of a scheme.
  const auto scheme = field_or<std::string>(step, "prepend_scheme", may_prepend ? "always" : "never");
  const bool split = field_or(step, "split", true);
  if (scheme == "never") return {mark, never, split};
  if (!may_prepend) fail(ErrorCode::bad_file, "add_prefix_space contradicts the prepend_scheme '{:.100}'", scheme);
  if (scheme == "always") return {mark, always, split};
  if (scheme == "first") return {mark, first, split};
  fail(ErrorCode::unsupported, "the prepend_scheme '{:.100}' is not supported", scheme);
}

std::string read_insertion(const Json& step, std::string_view key) {
  constexpr std::size_t max_bytes = 16;
  std::string text = step.at(key);
  if (text.empty() || text.size() > max_bytes) {
    fail(ErrorCode::unsupported, "{} with a {} of {} bytes is not supported, only of 1 to {}", type_of(step), key,
         text.size(), max_bytes);
  }
  return text;
}

}  // namespace ingot::text
