#include "text/reply/object_reader.hpp"

#include <fmt/core.h>

#include <utility>

#include "text/reply/markers.hpp"

namespace ingot::reply {

using grammar::Notation;

void append_escaped(std::string& json, std::string_view text) {
  for (const char c : text) {
    if (const std::size_t index = std::string_view{"\"\\\n\r\t"}.find(c); index != std::string_view::npos) {
      json += {'\\', "\"\\nrt"[index]};
    } else if (static_cast<unsigned char>(c) < ' ') {
      json += fmt::format("\\u{:04x}", int{c});
    } else {
      json += c;
    }
  }
}

bool ObjectReader::read(char c, std::string& json) {
  if (brackets_.empty() && c != (notation_ == Notation::python ? '(' : '{')) return false;
  const bool is_blank = c == ' ' || c == '\t' || c == '\n';
  if (starts_element_ && !is_blank) {
    if (expects_bare_name() && c != (notation_ == Notation::python ? ')' : '}')) place_ = Place::bare_name;
    starts_element_ = false;
  }
  switch (place_) {
    case Place::structure: read_structure(c, json); break;
    case Place::bare_name:
      if (c != (notation_ == Notation::python ? '=' : ':')) {
        held_ += c;
        break;
      }
      append_escaped(json += '"', std::exchange(held_, {}));
      json += notation_ == Notation::python ? "\": " : "\":";
      place_ = Place::structure;
      break;
    case Place::string: read_string(c, json); break;
    case Place::escape:
      json += c == '\'' ? "'" : std::string{'\\', c};
      place_ = Place::string;
      break;
  }
  return brackets_.empty();
}

void ObjectReader::read_structure(char c, std::string& json) {
  if (std::string_view{"{}[](),: \t\n"}.find(c) == std::string_view::npos) {
    held_ += c;
    if (held_ != "\"" && held_ != "'" && held_ != grammar::gemma_quote) return;
    quote_ = std::exchange(held_, {});
    json += '"';
    place_ = Place::string;
    return;
  }
  for (const auto& [python, word] : grammar::python_words) {
    if (held_ == python) held_ = word;
  }
  json += std::exchange(held_, {});
  const bool opens = c == '{' || c == '[' || c == '(';
  if (opens) brackets_ += c;
  if (c == '}' || c == ']' || c == ')') brackets_.pop_back();
  starts_element_ = starts_element_ || opens || c == ',';
  if (c == '(' || c == ')') c = c == '(' ? '{' : '}';
  json += c;
}

void ObjectReader::read_string(char c, std::string& json) {
  if (c == '\\' && notation_ != Notation::gemma) {
    place_ = Place::escape;
    return;
  }
  held_ += c;
  const MarkerPlace end = find_marker(held_, quote_);
  append_escaped(json, std::string_view{held_}.substr(0, end.offset));
  held_.erase(0, end.is_whole ? held_.size() : end.offset);
  if (!end.is_whole) return;
  json += '"';
  place_ = Place::structure;
}

bool ObjectReader::expects_bare_name() const { return brackets_.ends_with(notation_ == Notation::gemma ? '{' : '('); }

}  // namespace ingot::reply
