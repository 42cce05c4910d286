#pragma once

#include "text/chat/builtins.hpp"

namespace ingot::chat {

/// `pattern % values`, for %s, %d and %%.
Value format_with_percent(const Value& pattern, const Value& values);

/// `pattern.format(...)`, for {}, {0} and {name}.
Value format_with_braces(const Value& pattern, Arguments& arguments);

}  // namespace ingot::chat
