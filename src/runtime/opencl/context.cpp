#include "runtime/opencl/context.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace ingot::opencl {
namespace {

constexpr cl_int platform_not_found = -1001;  // From the loader, under cl_khr_icd.

/// OpenCL has no limit of its own.
constexpr int max_streams = 64;

/// As on CUDA and Metal. It bounds the shared memory that dialect.cl takes for subgroups.
constexpr std::size_t largest_group = 1024;

std::uint64_t subgroup_bytes(std::uint64_t group_size) { return sizeof(cl_uint) * 33 * ((group_size + 31) / 32); }

std::vector<cl_platform_id> platforms() {
  cl_uint count = 0;
  const cl_int status = cl.platform_ids(0, nullptr, &count);
  if (status == platform_not_found || (status == CL_SUCCESS && count == 0)) {
    fail(ErrorCode::unsupported, "the OpenCL library finds no platform; install the OpenCL driver of a GPU");
  }
  check(status, "opencl", "listing the platforms");
  std::vector<cl_platform_id> all(count);
  check(cl.platform_ids(count, all.data(), nullptr), "opencl", "listing the platforms");
  return all;
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  const auto name = query<std::string>(cl.platform_info, platform, CL_PLATFORM_NAME);
  cl_uint count = 0;
  const cl_int status = cl.device_ids(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (status == CL_DEVICE_NOT_FOUND || (status == CL_SUCCESS && count == 0)) {
    fail(ErrorCode::unsupported, "the platform \"{}\" has none", name);
  }
  check(status, name, "listing the devices");
  std::vector<cl_device_id> all(count);
  check(cl.device_ids(platform, CL_DEVICE_TYPE_ALL, count, all.data(), nullptr), name, "listing the devices");
  return all;
}

void require_usable(cl_device_id device, std::string_view name) {
  const auto version = query<std::string>(cl.device_info, device, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    fail(ErrorCode::unsupported, "\"{}\" has {}, and Ingot needs 1.2", name, version);
  }
  const auto need = [&](cl_device_info property, std::string_view otherwise) {
    if (query<cl_bool>(cl.device_info, device, property) == CL_FALSE) {
      fail(ErrorCode::unsupported, "\"{}\" {}", name, otherwise);
    }
  };
  need(CL_DEVICE_AVAILABLE, "is not available");
  need(CL_DEVICE_COMPILER_AVAILABLE, "has no compiler");
  need(CL_DEVICE_ENDIAN_LITTLE, "is big-endian");
}

Capabilities describe(cl_platform_id platform, cl_device_id device) {
  const auto text = [&](cl_device_info name) { return query<std::string>(cl.device_info, device, name); };
  const auto wide = [&](cl_device_info name) { return query<cl_ulong>(cl.device_info, device, name); };
  const auto narrow = [&](cl_device_info name) { return query<cl_uint>(cl.device_info, device, name); };
  const std::string name = text(CL_DEVICE_NAME);
  require_usable(device, name);

  const std::uint64_t group_size =
      std::min(query<std::size_t>(cl.device_info, device, CL_DEVICE_MAX_WORK_GROUP_SIZE), largest_group);
  const std::uint64_t shared_bytes = wide(CL_DEVICE_LOCAL_MEM_SIZE);
  // Simulators claim to be of every type, and Mesa's software rasterizer can be made to claim a GPU's.
  const bool is_gpu = (wide(CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) == CL_DEVICE_TYPE_GPU &&
                      !name.starts_with("llvmpipe");
  return {.name = name,
          .total_memory = wide(CL_DEVICE_GLOBAL_MEM_SIZE),
          .compute_units = static_cast<int>(narrow(CL_DEVICE_MAX_COMPUTE_UNITS)),
          .unified_memory = narrow(CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE,
          .fp64 = text(CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos,
          .driver = query<std::string>(cl.platform_info, platform, CL_PLATFORM_NAME) + ' ' + text(CL_DRIVER_VERSION),
          .is_gpu = is_gpu,
          .max_streams = max_streams,
          .max_group_size = group_size,
          .max_shared_bytes = shared_bytes - std::min(shared_bytes, subgroup_bytes(group_size)),
          .max_constant_bytes = wide(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
          .max_buffer_bytes = wide(CL_DEVICE_MAX_MEM_ALLOC_SIZE)};
}

}  // namespace

Context::Context(cl_platform_id platform, cl_device_id its_device, int ordinal)
    : device{its_device},
      id{fmt::format("opencl:{}", ordinal)},
      capabilities{describe(platform, device)},
      sub_buffer_alignment{std::max(query<cl_uint>(cl.device_info, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U)},
      divides_exactly{(query<cl_device_fp_config>(cl.device_info, device, CL_DEVICE_SINGLE_FP_CONFIG) &
                       CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0},
      is_simulator{capabilities.driver.starts_with("Oclgrind")},
      platform_{platform} {
  const auto sides = query<std::array<std::size_t, 16>>(cl.device_info, device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  const auto side = [&](int axis) { return std::min(sides[axis], largest_group); };
  max_group_sides = {side(0), side(1), side(2)};
  if (is_simulator) calls_take_turns = true;
}

cl_context Context::handle() {
  const std::scoped_lock lock{mutex_};
  if (!handle_) {
    const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                          reinterpret_cast<cl_context_properties>(platform_), 0};
    cl_int status = CL_SUCCESS;
    handle_ = cl.create_context(properties.data(), 1, &device, nullptr, nullptr, &status);
    check(status, id, "making a context");
  }
  return handle_;
}

Owned<cl_command_queue> Context::make_queue() {
  cl_int status = CL_SUCCESS;
  Owned<cl_command_queue> queue{cl.create_queue(handle(), device, CL_QUEUE_PROFILING_ENABLE, &status)};
  check(status, id, "making a queue");
  return queue;
}

cl_command_queue Context::service_queue() {
  std::call_once(service_queue_made_, [this] { service_queue_ = make_queue(); });
  return service_queue_.get();
}

std::vector<std::unique_ptr<Context>> find_devices() {
  std::vector<std::unique_ptr<Context>> found;
  std::string reasons;
  // A broken platform or device must not hide the others.
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      reasons += fmt::format("{}{}", reasons.empty() ? "" : "; ", error.what());
    }
  };
  for (cl_platform_id platform : platforms()) {
    attempt([&] {
      for (cl_device_id device : devices_of(platform)) {
        attempt([&] { found.push_back(std::make_unique<Context>(platform, device, static_cast<int>(found.size()))); });
      }
    });
  }
  if (found.empty()) fail(ErrorCode::unsupported, "no usable OpenCL device: {}", reasons);
  return found;
}

}  // namespace ingot::opencl
