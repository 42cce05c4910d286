#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// What the operating system says of the machine. Each system has a file of its own, host_SYSTEM.cpp.
namespace ingot::cpu {

std::string processor_name();

/// Vector extensions that both the processor and the system support, under the compilers' names.
std::vector<std::string> instruction_sets();

/// Defined on AArch64 alone, where only the system can tell.
bool has_arm_dot_product();

/// On Linux, the cores in the affinity mask, within the container's quota. On macOS, the performance cores.
int usable_cores(const std::filesystem::path& root = "/");

/// Physical memory, within the container's limit.
std::uint64_t usable_memory();

/// What the system could give now without swapping; on Linux, within the limits of the process.
std::uint64_t available_memory();

/// The value of a limit such as RLIMIT_AS, if it is set.
std::optional<std::uint64_t> resource_limit(int resource);

struct ContainerLimits {
  std::optional<int> cores;  ///< The quota rounded down, and at least 1.
  std::optional<std::uint64_t> memory;
};

/// The tightest limits of this process's control groups and their ancestors, version 1 or 2. Tests move the `root`.
ContainerLimits container_limits(const std::filesystem::path& root = "/");

}  // namespace ingot::cpu
