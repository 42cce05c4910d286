#pragma once

#include <cstdint>
#include <ingot/buffer.hpp>
#include <ingot/device.hpp>
#include <optional>

namespace ingot {

/// In bytes, but for the last.
struct MemoryStatistics {
  std::uint64_t in_use = 0;  ///< By buffers.
  std::uint64_t cached = 0;  ///< Held for later buffers.
  std::uint64_t peak = 0;    ///< Of `in_use`.
  std::uint64_t driver_allocations = 0;
};

/// Names the cache that one kind of a device's buffers come from; the process has one of each. Any thread may use it.
///
/// Freed memory is reused at once by the stream that last used it, and by others when that work is done. Beside what is
/// reserved or was freed with work unfinished, the pool keeps at most an eighth of the device's memory, and gives way
/// before an allocation fails.
class MemoryPool {
 public:
  explicit MemoryPool(Device device, Memory memory = Memory::device) noexcept : device_{device}, memory_{memory} {}

  MemoryStatistics statistics() const;

  /// Takes this much more from the driver now, in one piece, to be cut into buffers. Throws Error (out_of_memory).
  void reserve(std::uint64_t bytes) const;

  /// The most that it may hold, in use and cached; a buffer past that throws Error (out_of_memory). None by default.
  void set_limit(std::optional<std::uint64_t> bytes) const;

  /// Waits for the work on freed buffers, and returns the cache to the driver, with each reservation that has no
  /// buffer.
  void trim() const;

 private:
  Device device_;
  Memory memory_;
};

}  // namespace ingot
