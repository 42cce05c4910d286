#pragma once

#include <ingot/error.hpp>
#include <string_view>

#include "text/chat/value.hpp"

namespace ingot::chat {

/// As Python's `json.loads`, which keeps the order of keys. Errors start with `origin`: `code` for what is not JSON,
/// and unsupported for an integer of more than 64 bits.
Value read_json(std::string_view json, Author author, std::string_view origin, ErrorCode code);

/// Throws Error with this code, starting with `origin`, unless `bytes` are UTF-8.
void check_utf8(std::string_view bytes, std::string_view origin, ErrorCode code);

}  // namespace ingot::chat
