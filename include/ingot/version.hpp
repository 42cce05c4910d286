#pragma once

#include <string_view>

// Macros, so that a program can ask with #if whether the headers have what a later release added.
// NOLINTBEGIN(modernize-macro-to-enum)
#define INGOT_VERSION_MAJOR 0
#define INGOT_VERSION_MINOR 1
#define INGOT_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

namespace ingot {

/// Of the library that is linked, such as "0.1.0".
std::string_view version() noexcept;

}  // namespace ingot
