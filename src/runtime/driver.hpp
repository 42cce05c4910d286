#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/device.hpp>
#include <memory>
#include <span>
#include <vector>

namespace ingot::runtime {

/// Bytes of an allocation. The handle means something to its driver alone.
struct Range {
  void* handle = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// A backend's side of a Stream. Arguments have been checked, and no range is empty.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void upload(Range destination, std::span<const std::byte> source) = 0;
  virtual void download(std::span<std::byte> destination, Range source) = 0;
  virtual void copy(Range destination, Range source) = 0;
  virtual void fill(Range destination, std::byte value) = 0;
  virtual void wait() = 0;
};

/// All that a backend implements. Checks and accounting are written once, above it.
class Driver {
 public:
  virtual ~Driver() = default;

  /// The devices in ordinal order. Throws the reason if there are none.
  virtual std::vector<Capabilities> discover() = 0;
  virtual std::uint64_t free_memory(int ordinal) = 0;

  /// Null when the device is out of memory.
  virtual void* allocate(int ordinal, std::uint64_t bytes) = 0;
  virtual void free(int ordinal, void* handle, std::uint64_t bytes) noexcept = 0;

  virtual std::unique_ptr<Queue> open_queue(int ordinal) = 0;
};

}  // namespace ingot::runtime
