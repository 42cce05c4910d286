#include "runtime/cuda/context.hpp"

#include <array>
#include <cstdint>

#include "base/fail.hpp"

namespace ingot::cuda {
namespace {

/// CUDA has no limit of its own.
constexpr int max_streams = 64;

int attribute(const Context& context, CUdevice_attribute which) {
  int value = 0;
  context.check(cu.device_attribute(&value, which, context.device), "reading an attribute");
  return value;
}

std::string name_of(const Context& context) {
  std::array<char, 256> name{};
  context.check(cu.device_name(name.data(), name.size() - 1, context.device), "reading the name");
  return name.data();
}

std::string uuid_of(const Context& context) {
  CUuuid uuid{};
  context.check(cu.device_uuid(&uuid, context.device), "reading the UUID");
  std::string text = "GPU";
  for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

CudaCapabilities describe_cuda_part(const Context& context) {
  const auto number = [&](CUdevice_attribute which) { return attribute(context, which); };
  const auto has = [&](CUdevice_attribute which) { return number(which) != 0; };
  return {.uuid = uuid_of(context),
          .pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", number(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                                     number(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID), number(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)),
          .compute_major = number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
          .compute_minor = number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .warp_size = number(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
          .max_threads_per_multiprocessor = number(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .shared_bytes_per_multiprocessor =
              static_cast<std::uint64_t>(number(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)),
          .copy_engines = number(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
          .concurrent_kernels = has(CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS),
          .unified_addressing = has(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING),
          .mapped_memory = has(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY),
          .managed_memory = has(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY),
          .memory_pools = has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED),
          .stream_priorities = has(CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED),
          .cooperative_launch = has(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH),
          .ecc = has(CU_DEVICE_ATTRIBUTE_ECC_ENABLED)};
}

Capabilities describe(const Context& context) {
  const auto size = [&](CUdevice_attribute which) { return static_cast<std::uint64_t>(attribute(context, which)); };
  std::size_t memory = 0;
  context.check(cu.device_memory(&memory, context.device), "reading the size of memory");
  return {.name = name_of(context),
          .total_memory = memory,
          .compute_units = attribute(context, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .unified_memory = attribute(context, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0,
          .fp64 = true,
          .driver = "CUDA " + version_name(cu.version),
          .is_gpu = true,
          .max_streams = max_streams,
          .max_group_size = size(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .max_shared_bytes = size(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
          .max_constant_bytes = size(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
          .max_buffer_bytes = memory};
}

}  // namespace

Context::Context(int its_ordinal) : ordinal{its_ordinal}, id{fmt::format("cuda:{}", ordinal)} {
  check(cu.device(&device, ordinal), "finding the device");
  capabilities = describe(*this);
  const CudaCapabilities& cuda = capabilities.cuda.emplace(describe_cuda_part(*this));
  architecture = 10 * cuda.compute_major + cuda.compute_minor;
}

CUcontext Context::handle() {
  if (CUcontext known = handle_) return known;
  const std::scoped_lock lock{mutex_};
  if (!handle_) {
    CUcontext primary = nullptr;
    check(cu.retain_primary_context(&primary, device), "creating its context");
    handle_ = primary;
  }
  return handle_;
}

std::chrono::nanoseconds Context::time_of(const SharedEvent& event) {
  const std::scoped_lock lock{mutex_};
  if (last_timed_) {
    float milliseconds = 0;
    check(call_beside_captures(cu.elapsed_time, &milliseconds, last_timed_.get(), event.get()), "timing an event");
    last_time_ += std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double, std::milli>{milliseconds});
  }
  last_timed_ = event;
  return last_time_;
}

void Context::leave() {
  CUcontext left = nullptr;
  cu.pop_context(&left);
}

ContextScope::ContextScope(Device device) {
  check(cu.push_context(static_cast<CUcontext>(device.native().context)), device.id(), "entering its context");
}

Owned<CUstream> make_stream(Context& context) {
  CUstream stream = nullptr;
  context.check(context.call(cu.create_stream, &stream, CU_STREAM_NON_BLOCKING), "making a stream");
  return {stream, {&context}};
}

}  // namespace ingot::cuda
