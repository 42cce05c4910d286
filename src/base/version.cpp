#include <fmt/core.h>

#include <ingot/version.hpp>
#include <string>

namespace ingot {

std::string_view version() noexcept {
  static const std::string text =
      fmt::format("{}.{}.{}", INGOT_VERSION_MAJOR, INGOT_VERSION_MINOR, INGOT_VERSION_PATCH);
  return text;
}

}  // namespace ingot
