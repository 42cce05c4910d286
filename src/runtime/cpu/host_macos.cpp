#include <mach/mach.h>
#include <sys/sysctl.h>

#include <algorithm>
#include <array>

#include "runtime/cpu/host.hpp"

namespace ingot::cpu {
namespace {

/// 0 for a name that this machine lacks.
template <class Number>
Number system_number(const std::string& name) {
  Number value = 0;
  std::size_t bytes = sizeof value;
  return ::sysctlbyname(name.c_str(), &value, &bytes, nullptr, 0) == 0 ? value : 0;
}

std::optional<std::string> system_text(const std::string& name) {
  std::array<char, 256> text{};
  std::size_t bytes = text.size() - 1;
  if (::sysctlbyname(name.c_str(), text.data(), &bytes, nullptr, 0) != 0) return std::nullopt;
  return text.data();
}

}  // namespace

std::string processor_name() { return system_text("machdep.cpu.brand_string").value_or("CPU"); }

#ifdef __aarch64__
bool has_arm_dot_product() { return system_number<int>("hw.optional.arm.FEAT_DotProd") != 0; }
#endif

// Work is dealt evenly, so a share on an efficiency core would keep the other cores waiting.
int usable_cores(const std::filesystem::path& /*root*/) {
  const int levels = system_number<int>("hw.nperflevels");
  int cores = 0;
  for (int level = 0; level < levels; ++level) {
    const std::string prefix = "hw.perflevel" + std::to_string(level);
    if (system_text(prefix + ".name") != "Efficiency") cores += system_number<int>(prefix + ".logicalcpu");
  }
  return cores > 0 ? cores : std::max(1, system_number<int>("hw.logicalcpu"));
}

std::uint64_t usable_memory() { return system_number<std::uint64_t>("hw.memsize"); }

// The system keeps few pages free, but takes back the inactive ones on demand.
std::uint64_t available_memory() {
  static const host_t host = ::mach_host_self();  // Each call would add a reference to the port.
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t words = HOST_VM_INFO64_COUNT;
  vm_size_t page_bytes = 0;
  if (::host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &words) != KERN_SUCCESS ||
      ::host_page_size(host, &page_bytes) != KERN_SUCCESS) {
    return usable_memory();
  }
  return (std::uint64_t{pages.free_count} + pages.inactive_count) * page_bytes;
}

}  // namespace ingot::cpu
