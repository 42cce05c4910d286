#pragma once

#include "text/grammar/char_set.hpp"
#include "text/grammar/rule.hpp"

namespace ingot::grammar {

enum class Spelling {
  utf8,
  json,           ///< As inside a string: UTF-8, or an escape.
  single_quoted,  ///< The same in Python, where a line may also just end.
};

/// The bytes of any one of the characters.
Rule spell(const CharSet& characters, Spelling spelling);

}  // namespace ingot::grammar
