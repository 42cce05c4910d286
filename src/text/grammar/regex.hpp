#pragma once

#include <string_view>

#include "text/grammar/automaton.hpp"
#include "text/grammar/regex_parser.hpp"

namespace ingot::grammar {

struct RegexOptions {
  bool searches = false;  ///< The match may be any part of the text.
  Reading reading = Reading::narrow;
  std::string_view origin = "regex";  ///< Errors start with it.
};

Automaton regex_automaton(std::string_view pattern, Budget& budget, const RegexOptions& options = {});

/// The texts that end with the first occurrence of one of the `markers`.
Automaton through_first(const Automaton& markers, Budget& budget);

}  // namespace ingot::grammar
