#include <algorithm>
#include <fstream>
#include <limits>

#include "runtime/cpu/host.hpp"

namespace ingot::cpu {
namespace {

namespace fs = std::filesystem;

/// The file's number, or 0 where there is no limit: version 2 then writes "max" and version 1 writes -1.
std::int64_t read_limit(const fs::path& file) {
  std::int64_t number = 0;
  std::ifstream{file} >> number;
  return std::max<std::int64_t>(number, 0);
}

template <class T>
void tighten(std::optional<T>& limit, T value) {
  limit = std::min(limit.value_or(value), value);
}

void tighten_cores(ContainerLimits& limits, std::int64_t quota, std::int64_t period) {
  if (quota == 0 || period == 0) return;
  tighten(limits.cores, static_cast<int>(std::clamp<std::int64_t>(quota / period, 1, std::numeric_limits<int>::max())));
}

void read_group(const fs::path& folder, ContainerLimits& limits) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  std::ifstream{folder / "cpu.max"} >> quota >> period;
  tighten_cores(limits, quota, period);
  tighten_cores(limits, read_limit(folder / "cpu.cfs_quota_us"), read_limit(folder / "cpu.cfs_period_us"));
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (const std::int64_t bytes = read_limit(folder / name); bytes > 0) tighten<std::uint64_t>(limits.memory, bytes);
  }
}

}  // namespace

ContainerLimits container_limits(const fs::path& root) {
  ContainerLimits limits;
  std::ifstream groups{root / "proc/self/cgroup"};
  // Each line is "id:controllers:path". Version 1 mounts a folder per list of controllers; version 2 has no list.
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path)) {
    fs::path folder = root / "sys/fs/cgroup" / controllers;
    read_group(folder, limits);  // Inside a container the mount is often the group itself, and `path` is absent.
    for (const fs::path& part : fs::path{path}.relative_path()) read_group(folder /= part, limits);
  }
  return limits;
}

}  // namespace ingot::cpu
