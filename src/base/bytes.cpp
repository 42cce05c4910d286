#include <fmt/core.h>

#include <array>
#include <ingot/bytes.hpp>

namespace ingot {

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  constexpr double rounds_to_next_unit = 1023.995;
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= rounds_to_next_unit; ++unit) value /= 1024;
  return fmt::format("{:.2f} {}", value, units[unit]);
}

}  // namespace ingot
