#pragma once

#include <cstddef>
#include <ingot/buffer.hpp>
#include <ingot/device.hpp>
#include <memory>
#include <span>
#include <type_traits>

namespace ingot {

/// Work for one device, done in the order of submission and possibly after the call returns.
/// Copies of a Stream are the same stream. Any thread may submit.
///
/// The two sides of a copy must have the same size, and every buffer must be on the stream's device; otherwise the
/// call throws Error (invalid_argument) and queues nothing.
class Stream {
 public:
  explicit Stream(Device device);

  /// Where the calling thread's ops on `device` go: the stream of its innermost StreamScope for that device, or else
  /// the device's default stream, which all threads share.
  static Stream current(Device device);

  Device device() const noexcept;

  /// Host to device. `source` may change as soon as the call returns.
  template <class T, std::size_t extent>
    requires std::is_trivially_copyable_v<T>
  void copy(const Buffer& destination, std::span<T, extent> source) const {
    upload(destination, std::as_bytes(source));
  }

  /// Device to host. Waits for the stream, so `destination` is filled when the call returns.
  template <class T, std::size_t extent>
    requires std::is_trivially_copyable_v<T>
  void copy(std::span<T, extent> destination, const Buffer& source) const {
    download(std::as_writable_bytes(destination), source);
  }

  /// The two ranges must not overlap.
  void copy(const Buffer& destination, const Buffer& source) const;

  void fill(const Buffer& destination, std::byte value) const;

  /// Returns when all submitted work is done. Work that failed throws here, unless its own call already did.
  void wait() const;

  friend bool operator==(const Stream&, const Stream&) noexcept = default;

 private:
  friend struct detail::Access;
  struct State;

  void upload(const Buffer& destination, std::span<const std::byte> source) const;
  void download(std::span<std::byte> destination, const Buffer& source) const;

  std::shared_ptr<State> state_;
};

/// Makes a stream current for its device, on the calling thread, until the scope ends.
class StreamScope {
 public:
  explicit StreamScope(Stream stream) noexcept;
  ~StreamScope();
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;

 private:
  friend class Stream;

  Stream stream_;
  const StreamScope* outer_;
};

}  // namespace ingot
