#pragma once

#include <optional>
#include <string>

namespace ingot::opencl {

/// OpenCL C has no variadic macros, so dialect.cl takes all of a kernel's buffers as one argument. This gives portable
/// text with a blank for each comma between them, and with every other character in its place.
///
/// Nothing if the text has a variadic macro of its own, or a signature whose buffers only a preprocessor could find.
std::optional<std::string> with_buffers_joined(const std::string& text);

}  // namespace ingot::opencl
