#pragma once

#include <string>
#include <string_view>

#include "text/chat/syntax.hpp"

namespace ingot::chat {

/// Throws Error, starting with `origin` and the line: bad_file, or unsupported with the name of the construct.
Syntax parse(std::string_view source, const std::string& origin);

}  // namespace ingot::chat
