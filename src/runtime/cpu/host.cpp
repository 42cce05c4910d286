#include "runtime/cpu/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string_view>
#include <thread>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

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

int cores_in_affinity_mask() {
#ifdef __linux__
  cpu_set_t mask;
  if (::sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::uint64_t physical_memory() {
  return static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

}  // namespace

std::string processor_name() { return read_field("/proc/cpuinfo", "model name").value_or("CPU"); }

std::vector<std::string> instruction_sets() {
  std::vector<std::string> sets;
  [[maybe_unused]] const auto add = [&sets](const char* name, auto present) {
    if (present) sets.emplace_back(name);
  };
#if defined(__x86_64__)
  // The builtin takes only literals. It also checks that the system saves the registers that an extension uses.
  __builtin_cpu_init();
  add("sse4.2", __builtin_cpu_supports("sse4.2"));
  add("avx", __builtin_cpu_supports("avx"));
  add("avx2", __builtin_cpu_supports("avx2"));
  add("fma", __builtin_cpu_supports("fma"));
  add("f16c", __builtin_cpu_supports("f16c"));
  add("bmi2", __builtin_cpu_supports("bmi2"));
  add("avx512f", __builtin_cpu_supports("avx512f"));
  add("avx512bw", __builtin_cpu_supports("avx512bw"));
  add("avx512dq", __builtin_cpu_supports("avx512dq"));
  add("avx512vl", __builtin_cpu_supports("avx512vl"));
  add("avx512vnni", __builtin_cpu_supports("avx512vnni"));
  add("avx512bf16", __builtin_cpu_supports("avx512bf16"));
#elif defined(__aarch64__)
  add("neon", true);
#ifdef __linux__
  add("dotprod", ::getauxval(AT_HWCAP) & HWCAP_ASIMDDP);
#endif
#endif
  return sets;
}

int usable_cores() {
  const int cores = cores_in_affinity_mask();
  return std::min(cores, container_limits().cores.value_or(cores));
}

std::uint64_t usable_memory() {
  const std::uint64_t bytes = physical_memory();
  return std::min(bytes, container_limits().memory.value_or(bytes));
}

std::uint64_t available_memory() {
  const auto kibibytes = read_field("/proc/meminfo", "MemAvailable");
  return kibibytes ? std::stoull(*kibibytes) * 1024 : physical_memory();
}

}  // namespace ingot::cpu
