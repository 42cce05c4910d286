#pragma once

#include <fmt/core.h>

#include <ingot/error.hpp>
#include <utility>

namespace ingot {

/// Throws an Error with a formatted message. Messages start with the file, op or device that they are about.
template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error{code, fmt::format(format, std::forward<Args>(args)...)};
}

/// Throws Error (invalid_argument) unless `condition` holds. The arguments are evaluated either way.
template <class... Args>
void require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) fail(ErrorCode::invalid_argument, format, std::forward<Args>(args)...);
}

}  // namespace ingot
