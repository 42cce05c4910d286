#pragma once

#include <optional>
#include <string_view>

#include "text/grammar/automaton.hpp"
#include "text/grammar/count.hpp"

namespace ingot::grammar {

/// A set of strings.
struct Strings {
  Automaton texts = Automaton::any_text();
  Count length{};
};

bool is_known_format(std::string_view name);

/// The usual forms of a known `format` of JSON Schema; each is valid, but not all that is valid is among them.
Strings strings_of_format(std::string_view name, Budget& budget);

}  // namespace ingot::grammar
