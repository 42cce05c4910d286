#pragma once

#include <ingot/error.hpp>
#include <string_view>

#include "text/chat/value.hpp"

namespace ingot::chat {

/// As Python's `json.loads`, which keeps the order of keys. Errors start with `origin`: `code` for what is not JSON,
/// and unsupported for an integer of more than 64 bits.
Value read_json(std::string_view json, Author author, std::string_view origin, ErrorCode code);

/// Null unless `object` is a dict that has a member of this name and kind.
inline const Value* member_of(const Value& object, std::string_view name, Kind kind) {
  const Value* member = object.is(Kind::dict) ? object.as_dict().find(name) : nullptr;
  return member != nullptr && member->is(kind) ? member : nullptr;
}

/// Throws Error with this code, starting with `origin`, unless `bytes` are UTF-8.
void check_utf8(std::string_view bytes, std::string_view origin, ErrorCode code);

}  // namespace ingot::chat
