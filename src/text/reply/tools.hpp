#pragma once

#include <cstddef>
#include <ingot/grammar.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/chat/call_format.hpp"
#include "text/grammar/arguments.hpp"

namespace ingot::reply {

inline constexpr std::size_t max_tools = 512;

struct Tool {
  /// Fills in what the arguments may be in this format. Throws Error, with the tool's name: invalid_argument, or
  /// unsupported for a schema that cannot be enforced.
  void read_schema(const chat::CallFormat& format);

  std::string name;
  std::string schema;
  std::optional<Grammar> object;
  std::vector<grammar::Argument> arguments;  ///< If the format has tags, in place of the object.
};

bool is_name_character(char c);

/// Those of a JSON list, with their schemas yet to be read. Throws Error (invalid_argument).
std::vector<Tool> read_tools(std::string_view json);

}  // namespace ingot::reply
