#pragma once

#include <string_view>

namespace ingot {

/// To the handler of `set_warning_handler`.
void warn(std::string_view message);

}  // namespace ingot
