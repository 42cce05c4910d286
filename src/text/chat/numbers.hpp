#pragma once

#include <optional>
#include <string_view>

#include "text/chat/value.hpp"

namespace ingot::chat {

/// The integer or float that Python reads in all of `spelling`, if any. Throws Error (unsupported) if it is too large.
std::optional<Value> read_number(std::string_view spelling);

}  // namespace ingot::chat
