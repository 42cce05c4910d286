#pragma once

#include <string>
#include <string_view>

namespace ingot::hub {

/// Replaces a leading "~" or "~user", and then each "$NAME" and "${NAME}", as Python's `os.path` does. They stay as
/// typed when a variable comes from a Dockerfile or a service file. One that names nothing is left as it is.
std::string expand_path(std::string_view path);

}  // namespace ingot::hub
