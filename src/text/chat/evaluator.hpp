#pragma once

#include "text/chat/syntax.hpp"

namespace ingot::chat {

/// Runs a template, under the thread's Budget. Throws Error, starting with the template's origin and the line.
Text evaluate(const Syntax& syntax, const Dict& variables);

}  // namespace ingot::chat
