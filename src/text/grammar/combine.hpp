#pragma once

#include <ingot/grammar.hpp>
#include <string>
#include <string_view>
#include <vector>

// Grammars from other grammars, which they share. Each call is cheap.
namespace ingot::grammar {

Grammar literal(std::string_view bytes);
Grammar sequence(std::vector<Grammar> parts);
Grammar one_of(std::vector<Grammar> alternatives);
Grammar maybe(Grammar part);
Grammar any_number_of(Grammar part);

/// Up to so many spaces, tabs and line ends.
Grammar blanks(int most);

/// Any bytes in which none of the markers occurs.
Grammar text_without(const std::vector<std::string>& markers);

/// Any bytes that end with the first occurrence of the marker.
Grammar text_through(std::string_view marker);

/// Any bytes, or none, that do not start with one of the openings, even after blanks.
Grammar text_not_opening_with(const std::vector<std::string>& openings);

/// Whether one of its texts starts with these bytes.
bool can_start_with(const Grammar& grammar, std::string_view bytes);

}  // namespace ingot::grammar
