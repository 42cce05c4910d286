#include "runtime/metal/context.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"

namespace ingot::metal {
namespace {

constexpr NS::OperatingSystemVersion oldest_system{13, 0, 0};

// Metal has no limits of its own for these. They are those of the other devices.
constexpr int max_streams = 64;
constexpr std::uint64_t max_constant_bytes = std::uint64_t{64} << 10;

/// What dialect.metal takes for subgroups, on a GPU that is not Apple's.
constexpr std::uint64_t largest_group = 1024;
constexpr std::uint64_t exchange_bytes = largest_group * sizeof(std::uint32_t);

std::vector<MetalFamily> families_of(MTL::Device& device) {
  using enum MetalFamily;
  std::vector families{apple1, apple2,  apple3, apple4,  apple5,  apple6,  apple7, apple8,
                       apple9, apple10, mac2,   common1, common2, common3, metal3, metal4};
  std::erase_if(families,
                [&](MetalFamily family) { return !device.supportsFamily(static_cast<MTL::GPUFamily>(family)); });
  return families;
}

Capabilities describe(MTL::Device& device, int ordinal) {
  const NS::ProcessInfo* system = NS::ProcessInfo::processInfo();
  const std::string name = text_of(device.name());
  const bool is_unified = device.hasUnifiedMemory();
  const std::uint64_t group_size = device.maxThreadsPerThreadgroup().width;
  const std::uint64_t shared_bytes = device.maxThreadgroupMemoryLength();
  const MetalCapabilities metal{.recommended_working_set = device.recommendedMaxWorkingSetSize(),
                                .compute_shaders = true,  // Every family has them.
                                .performance_shaders = MPSSupportsMTLDevice(&device),
                                .families = families_of(device)};
  // Metal tells neither the number of cores nor, beyond the working set, the size of a card's memory.
  Capabilities capabilities{.name = name.empty() ? fmt::format("Metal:{}", ordinal) : name,
                            .total_memory = is_unified ? system->physicalMemory() : metal.recommended_working_set,
                            .unified_memory = is_unified,
                            .driver = "Metal, macOS " + text_of(system->operatingSystemVersionString()),
                            .is_gpu = true,
                            .max_streams = max_streams,
                            .max_group_size = std::min(group_size, largest_group),
                            .max_shared_bytes = shared_bytes,
                            .max_constant_bytes = max_constant_bytes,
                            .max_buffer_bytes = device.maxBufferLength(),
                            .kernels_take_host_memory = is_unified,
                            .metal = metal};
  if (!is_apple_gpu(capabilities)) capabilities.max_shared_bytes -= std::min(shared_bytes, exchange_bytes);
  return capabilities;
}

/// Each of the two calls can come up empty where the other does not.
std::vector<Owned<MTL::Device>> system_devices() {
  std::vector<Owned<MTL::Device>> devices;
  const Owned<NS::Array> all{MTLCopyAllDevices()};
  for (MTL::Device* device : elements_of<MTL::Device>(all.get())) devices.push_back(retain(device));
  if (!devices.empty()) return devices;
  if (Owned<MTL::Device> usual{MTLCreateSystemDefaultDevice()}) devices.push_back(std::move(usual));
  return devices;
}

}  // namespace

Context::Context(Owned<MTL::Device> its_device, int ordinal)
    : device{std::move(its_device)},
      id{fmt::format("metal:{}", ordinal)},
      capabilities{describe(*device, ordinal)},
      allocator{*device, capabilities} {}

std::vector<std::unique_ptr<Context>> find_devices() {
  if (!NS::ProcessInfo::processInfo()->isOperatingSystemAtLeastVersion(oldest_system)) {
    fail(ErrorCode::unsupported, "Ingot's Metal backend needs macOS {} or later", +oldest_system.majorVersion);
  }
  std::vector<std::unique_ptr<Context>> found;
  for (Owned<MTL::Device>& device : system_devices()) {
    found.push_back(std::make_unique<Context>(std::move(device), static_cast<int>(found.size())));
  }
  if (found.empty()) {
    fail(ErrorCode::unsupported, "Metal finds no device; a sandbox or a virtual machine may be hiding the GPU");
  }
  return found;
}

}  // namespace ingot::metal
