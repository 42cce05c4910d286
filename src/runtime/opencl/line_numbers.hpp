#pragma once

#include <string>
#include <string_view>

namespace ingot::opencl {

/// Makes the next line the first of the file `name`.
std::string line_directive(std::string_view name);

/// Some compilers, Oclgrind's among them, ignore #line and count from the start of `text`. This gives each such message
/// in `log` the file and line that the directives in `text` mean.
std::string with_users_places(const std::string& log, const std::string& text);

}  // namespace ingot::opencl
