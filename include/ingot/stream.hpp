#pragma once

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <ingot/buffer.hpp>
#include <ingot/device.hpp>
#include <ingot/graph.hpp>
#include <ingot/kernel.hpp>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace ingot {

/// A point in a stream. It is done when all work before it is, whether or not that failed. Any thread may use it.
class Event {
 public:
  /// One that is done.
  Event() = default;

  /// Never waits.
  bool done() const;

  /// Throws the failure of the work before it, if there was one.
  void wait() const;

  /// Waits for both events, which must be of one device, and gives the device's time from `start` to this one.
  std::chrono::duration<double> since(const Event& start) const;

 private:
  friend struct detail::Access;
  struct State;

  std::shared_ptr<const State> state_;
};

/// What a function given to Stream::native may use, during the call.
struct NativeCall {
  NativeDevice device{};
  /// A CUstream, whose context is current; an MTLCommandBuffer, to leave uncommitted and with no encoder open; or a
  /// cl_command_queue. Null for the CPU, where the function does the work itself.
  void* stream = nullptr;
  std::span<const NativeBuffer> buffers{};
};

/// Work for one device, done in the order of submission, while the caller goes on. Copies of a Stream are the same
/// stream, and the last waits for its work. Any thread may submit.
///
/// A call with wrong arguments throws Error (invalid_argument) and queues nothing. Work that fails later throws from
/// the stream's next `wait`, and from that of each stream that waited for it. Until then, later work may be skipped.
class Stream {
 public:
  /// Throws Error (unsupported) if the device has `max_streams` already.
  explicit Stream(Device device);

  /// The caller's own in-order queue, which must outlive the Stream: a CUstream, MTLCommandQueue or cl_command_queue
  /// that belongs to `device.native()`. Throws Error (unsupported) for the CPU.
  static Stream wrap(Device device, void* native_handle);

  /// Where the calling thread's ops on `device` go: the stream of its innermost StreamScope for that device, or else
  /// the device's default stream. All threads share that one, and each that had work on it hears of its failure.
  /// The CPU's, when it has nothing to wait for, does the work within the call that submits it (unless that is `call`),
  /// and throws a failure there.
  static Stream current(Device device);

  Device device() const noexcept;

  /// Host to device. `source` may change as soon as the call returns. It waits only if over 16 MiB would be queued.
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

  /// The same two, for a vector.
  template <class T>
  void copy(const Buffer& destination, const std::vector<T>& source) const {
    copy(destination, std::span{source});
  }
  template <class T>
  void copy(std::vector<T>& destination, const Buffer& source) const {
    copy(std::span{destination}, source);
  }

  /// Between buffers of one size that do not overlap, of any devices and kinds of memory.
  void copy(const Buffer& destination, const Buffer& source) const;

  /// The buffer is of this device, or host memory.
  void fill(const Buffer& destination, std::byte value) const;

  /// `parameters` is the struct, and `buffers` are the arguments, that the kernel declares. The struct's size is
  /// checked, and the buffers' number, device and kind of memory.
  template <class Parameters, std::same_as<Buffer>... Buffers>
    requires std::is_trivially_copyable_v<Parameters> && std::is_class_v<Parameters>
  void launch(const Kernel& kernel, const Grid& grid, const Parameters& parameters, const Buffers&... buffers) const {
    const std::array<const Buffer*, sizeof...(Buffers)> list{&buffers...};
    submit_launch(kernel, grid, std::as_bytes(std::span{&parameters, 1}), list);
  }

  /// The same for a kernel whose signature is known only at run time.
  void launch(const Kernel& kernel, const Grid& grid, std::span<const std::byte> parameters,
              std::span<const Buffer> buffers) const;

  void run(const Graph& graph) const;

  /// Has a host thread call `function` in its turn; later work waits for it, and what it throws is a failure of the
  /// stream. It must not use or own a Stream, a Graph or a wrapped Buffer, nor make a Buffer.
  void call(std::function<void()> function) const;

  /// Calls `function`, which queues work of its own on these buffers through the backend's API. That work is then
  /// ordered, and the buffers kept, as for any other. It must not use any Stream, nor make a Buffer.
  void native(const std::vector<Buffer>& buffers, const std::function<void(const NativeCall&)>& function) const;

  Event record() const;

  /// Later work waits for an event of any device. The caller does not.
  void wait(const Event& event) const;

  /// Returns when all submitted work is done.
  void wait() const;

  friend bool operator==(const Stream&, const Stream&) noexcept = default;

 private:
  friend struct detail::Access;
  struct State;

  explicit Stream(std::shared_ptr<State> state) noexcept : state_{std::move(state)} {}

  void upload(const Buffer& destination, std::span<const std::byte> source) const;
  void download(std::span<std::byte> destination, const Buffer& source) const;
  void submit_launch(const Kernel& kernel, const Grid& grid, std::span<const std::byte> parameters,
                     std::span<const Buffer* const> buffers) const;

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
  friend struct detail::Access;
  struct State {
    Stream stream;
    const State* outer;
  };

  State state_;
};

}  // namespace ingot
