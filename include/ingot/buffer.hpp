#pragma once

#include <cstdint>
#include <ingot/device.hpp>
#include <memory>

namespace ingot {

/// A range of a device's memory. Copies and slices share the allocation, which lives until the last of them is gone
/// and the work queued on it is done. Read and write it through a Stream.
class Buffer {
 public:
  /// An empty buffer on the CPU.
  Buffer() = default;

  /// Uninitialized memory, aligned for every element type.
  /// Throws Error (out_of_memory) with the bytes asked for and the bytes free.
  Buffer(Device device, std::uint64_t bytes);

  Device device() const noexcept { return device_; }
  std::uint64_t size() const noexcept { return size_; }

  /// Shares `bytes` bytes from `offset` on. Throws Error (invalid_argument) if they reach past the end.
  Buffer slice(std::uint64_t offset, std::uint64_t bytes) const;

 private:
  friend struct detail::Access;
  struct State;

  std::shared_ptr<State> state_;
  Device device_ = Device::cpu();
  std::uint64_t offset_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace ingot
