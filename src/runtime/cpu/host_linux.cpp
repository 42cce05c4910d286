#include <sched.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string_view>
#include <thread>

#include "runtime/cpu/host.hpp"

namespace ingot::cpu {
namespace {

/// The value on the first line of the form "key : value".
std::optional<std::string> read_field(const char* path, std::string_view key) {
  std::ifstream file{path};
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const std::size_t start = line.find_first_not_of(" \t:", key.size());
    if (start != std::string::npos) return line.substr(start, line.find_last_not_of(' ') + 1 - start);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> read_bytes(const char* path, std::string_view key) {
  const auto kibibytes = read_field(path, key);
  return kibibytes ? std::optional{std::stoull(*kibibytes) * 1024} : std::nullopt;
}

int cores_in_affinity_mask() {
  cpu_set_t mask;
  if (::sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::uint64_t physical_memory() {
  return static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

}  // namespace

std::string processor_name() { return read_field("/proc/cpuinfo", "model name").value_or("CPU"); }

#ifdef __aarch64__
bool has_arm_dot_product() { return (::getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
#endif

int usable_cores(const std::filesystem::path& root) {
  const int cores = cores_in_affinity_mask();
  return std::min(cores, container_limits(root).cores.value_or(cores));
}

std::uint64_t usable_memory() {
  const std::uint64_t bytes = physical_memory();
  return std::min(bytes, container_limits().memory.value_or(bytes));
}

std::uint64_t available_memory() {
  std::uint64_t available = read_bytes("/proc/meminfo", "MemAvailable").value_or(physical_memory());
  for (const auto& [limit, usage] : {std::pair{container_limits().memory, "RssAnon"},
                                     {resource_limit(RLIMIT_DATA), "VmData"},
                                     {resource_limit(RLIMIT_AS), "VmSize"}}) {
    if (!limit) continue;
    available = std::min(available, *limit - std::min(*limit, read_bytes("/proc/self/status", usage).value_or(0)));
  }
  return available;
}

}  // namespace ingot::cpu
