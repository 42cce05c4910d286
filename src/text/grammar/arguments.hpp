#pragma once

#include <ingot/grammar.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/grammar/notation.hpp"

// A tool's arguments, from the JSON Schema of its parameters. These throw as Grammar::json_schema does.
namespace ingot::grammar {

/// The objects that obey the schema, with no blank before or after. One that lists no property admits only `{}`,
/// unless it asks for others.
Grammar arguments_object(std::string_view schema, Notation notation = Notation::json);

/// For a call format that writes the arguments one by one, and strings without quotes or escapes.
struct Argument {
  std::string name;
  bool is_required = false;
  std::optional<Grammar>
      bare_string;  ///< The strings that it may be, each followed by the terminator, which none holds.
  std::optional<Grammar> other_value;  ///< Its other values, as JSON, with no terminator.
};

/// In the schema's order. Any choice of them that has the required ones obeys it; else it throws Error (unsupported).
std::vector<Argument> arguments_of(std::string_view schema, std::string_view terminator);

}  // namespace ingot::grammar
