#pragma once

#include <cstdint>
#include <map>
#include <string>

// What tests may ask of the stand-in for Metal. README.md has its environment variables.
namespace ingot::metal_double {

/// Since the process began.
struct Counters {
  std::int64_t allocations = 0;      ///< Requests for an object that Metal may answer with nil.
  std::int64_t command_buffers = 0;  ///< Committed.
  std::int64_t dispatches = 0;
  std::int64_t blits = 0;
  std::int64_t pipelines = 0;
  std::int64_t full_queues = 0;    ///< Requests for a command buffer that had to wait for room.
  std::uint64_t buffer_bytes = 0;  ///< Of the buffers that exist now.
};

Counters counters();

/// The references that the program owns, by class, once all work that can run has run and the other threads sleep.
std::map<std::string, int> owned_references();

/// Lets this many allocations succeed, and answers the next with nil. A negative number cancels it.
void fail_allocation_after(int successes);

/// Lets this many command buffers with work in them succeed, and fails the next with `page_fault`.
void fail_command_buffer_after(int successes);
inline constexpr const char* page_fault =
    "Caused GPU Address Fault Error (0000000b:kIOGPUCommandBufferCallbackErrorPageFault)";

/// Work also starts when all threads sleep, or after a while. With this off it starts only for Metal's own waits, so
/// that a test can rely on what has not run.
void set_work_starts_unasked(bool starts);

}  // namespace ingot::metal_double
