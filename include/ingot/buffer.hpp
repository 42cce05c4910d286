#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/device.hpp>
#include <memory>
#include <span>
#include <type_traits>

namespace ingot {

class Stream;

/// Later releases may add more.
enum class Memory {
  device,    ///< What kernels read and write.
  host,      ///< Pinned, for its own device: the host uses it in place, and any stream copies it. Kernels take
             ///< it only on a device whose capabilities say so.
  constant,  ///< Small, written by copies and fills, and read by kernels.
};

/// A buffer as its backend knows it: an MTLBuffer, a cl_mem, or for CUDA, the CPU and all host memory an address.
struct NativeBuffer {
  void* handle = nullptr;
  std::uint64_t offset = 0;  ///< In bytes, from the handle.
};

/// A range of a device's memory. Copies and slices share the allocation, which goes back to the device's MemoryPool
/// with the last of them. That is safe while queued work still uses it.
class Buffer {
 public:
  /// An empty buffer on the CPU.
  Buffer() = default;

  /// Uninitialized memory, aligned for every element type. Any stream may use it; it is meant for the current one.
  /// Throws Error (out_of_memory) with the bytes asked for and the bytes free.
  Buffer(Device device, std::uint64_t bytes, Memory memory = Memory::device);

  /// The same, meant for `stream`: it may be memory that this stream's queued work has not finished with.
  Buffer(const Stream& stream, std::uint64_t bytes, Memory memory = Memory::device);

  /// The caller's own device memory, which must outlive the Buffer. Dropping the last copy waits for the work on it,
  /// and then drops `owner`.
  static Buffer wrap(Device device, void* native_handle, std::uint64_t bytes, std::shared_ptr<const void> owner = {});

  Device device() const noexcept { return device_; }
  Memory memory() const noexcept { return memory_; }
  std::uint64_t size() const noexcept { return size_; }

  /// Shares `bytes` bytes from `offset` on. Throws Error (invalid_argument) if they reach past the end.
  Buffer slice(std::uint64_t offset, std::uint64_t bytes) const;

  /// The contents of host memory. Wait for the copies that use them first.
  /// Throws Error (invalid_argument) for other memory, or a slice that is not whole, aligned elements.
  template <class T = std::byte>
    requires std::is_trivially_copyable_v<T>
  std::span<T> host() const {
    return {static_cast<T*>(host_address(sizeof(T), alignof(T))), static_cast<std::size_t>(size_ / sizeof(T))};
  }

  /// To queue work on it, use Stream::native, which keeps the order and the lifetime.
  NativeBuffer native() const noexcept;

 private:
  friend struct detail::Access;
  struct State;

  Buffer(std::shared_ptr<State> state, Device device, Memory memory, std::uint64_t bytes) noexcept
      : state_{std::move(state)}, device_{device}, memory_{memory}, size_{bytes} {}

  void* host_address(std::size_t element_bytes, std::size_t element_alignment) const;

  std::shared_ptr<State> state_;
  Device device_ = Device::cpu();
  Memory memory_ = Memory::device;
  std::uint64_t offset_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace ingot
