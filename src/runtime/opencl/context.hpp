#pragma once

#include <atomic>
#include <cstdint>
#include <ingot/device.hpp>
#include <ingot/kernel.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/opencl/api.hpp"

namespace ingot::opencl {

/// One device, and the cl_context that holds it alone. It lasts as long as the process.
class Context {
 public:
  /// Only asks questions, so that listing devices stays cheap. Throws if Ingot cannot use the device.
  Context(cl_platform_id platform, cl_device_id its_device, int ordinal);

  cl_context handle();

  /// In order, with profiling.
  Owned<cl_command_queue> make_queue();

  /// For mapping host memory. It never holds work that waits.
  cl_command_queue service_queue();

  cl_device_id device;
  std::string id;
  Capabilities capabilities;
  Size3 max_group_sides;
  std::uint64_t sub_buffer_alignment = 1;  ///< In bytes.
  bool divides_exactly = false;            ///< Can round division and square roots of floats correctly.
  bool is_simulator = false;               ///< Oclgrind: not thread-safe, and it does the work within clFlush.

  std::atomic<std::uint64_t> allocated_bytes = 0;

  /// Goes up whenever a cl_mem's address may have come to mean another buffer.
  std::atomic<std::uint64_t> memory_generation = 0;

 private:
  cl_platform_id platform_;
  std::mutex mutex_;
  cl_context handle_ = nullptr;
  std::once_flag service_queue_made_;
  Owned<cl_command_queue> service_queue_;
};

/// The usable devices of all platforms. Throws Error (unsupported) with the reason if there are none.
std::vector<std::unique_ptr<Context>> find_devices();

}  // namespace ingot::opencl
