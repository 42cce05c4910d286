#pragma once

#include <string_view>
#include <vector>

#include "text/grammar/budget.hpp"
#include "text/grammar/char_set.hpp"
#include "text/grammar/count.hpp"

namespace ingot::grammar {

/// JavaScript, Python and Rust disagree on `.`, `\d`, `\s` and `\w` outside ASCII. A narrow reading has the texts that
/// match for all of them, and a wide one those that match for any.
enum class Reading { narrow, wide };

constexpr Reading opposite(Reading reading) { return reading == Reading::wide ? Reading::narrow : Reading::wide; }

struct Regex {
  enum class Kind { character, sequence, choice, repeat, start, end, lookahead, negative_lookahead };

  Kind kind;
  std::vector<Regex> parts{};
  CharSet characters{};
  Count count{};
};

/// Errors start with `origin`.
Regex parse_regex(std::string_view pattern, Reading reading, std::string_view origin, Budget& budget);

}  // namespace ingot::grammar
