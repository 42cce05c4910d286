#include <fmt/core.h>
#include <sys/resource.h>

#include <ingot/bytes.hpp>
#include <ingot/memory_limit.hpp>

#include "runtime/cpu/host.hpp"

namespace ingot {

std::optional<std::uint64_t> cpu::resource_limit(int resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

std::string describe_memory_limit() {
  std::string text;
  std::uint64_t tightest = cpu::usable_memory();
  for (const auto& [name, bytes] : {std::pair{"the container", cpu::container_limits().memory},
                                    {"`ulimit -d`", cpu::resource_limit(RLIMIT_DATA)},
                                    {"`ulimit -v`", cpu::resource_limit(RLIMIT_AS)}}) {
    if (!bytes || *bytes > tightest) continue;
    tightest = *bytes;
    text = fmt::format("{} allows {}", name, format_bytes(tightest));
  }
  return text;
}

}  // namespace ingot
