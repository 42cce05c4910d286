#pragma once

#include <optional>

#include "text/chat/value.hpp"

namespace ingot::chat {

/// Appends Python's `str(value)`.
void print(Text& output, const Value& value);

/// The same as a value. A string is its own.
Value to_string(const Value& value);

/// The parameters of Python's `json.dumps`.
struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<Text> indent;
  Text after_item{", "};
  Text after_key{": "};
};

Text to_json(const Value& value, const JsonStyle& style = {});

}  // namespace ingot::chat
