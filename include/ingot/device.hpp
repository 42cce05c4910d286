#pragma once

#include <cstdint>
#include <ingot/detail/handle.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// A backend. Later releases may add more.
enum class DeviceType { cpu, cuda, metal, opencl };

/// "cpu", "cuda", "metal" or "opencl".
std::string_view to_string(DeviceType type) noexcept;

/// What only a CUDA device has. Its multiprocessors, and the threads and shared memory of a block, are the
/// `compute_units`, `max_group_size` and `max_shared_bytes` of its Capabilities.
struct CudaCapabilities {
  std::string uuid{};         ///< As nvidia-smi prints it: "GPU-" and 32 hexadecimal digits in five groups.
  std::string pci_address{};  ///< Such as "0000:17:00.0".
  int compute_major = 0;      ///< The compute capability is major.minor.
  int compute_minor = 0;
  int warp_size = 0;
  int max_threads_per_multiprocessor = 0;
  std::uint64_t shared_bytes_per_multiprocessor = 0;
  int copy_engines = 0;
  bool concurrent_kernels = false;
  bool unified_addressing = false;
  bool mapped_memory = false;
  bool managed_memory = false;
  bool memory_pools = false;
  bool stream_priorities = false;
  bool cooperative_launch = false;
  bool ecc = false;  ///< Error correction is switched on.
};

/// A set of Metal's features, with the value of its MTLGPUFamily. Later releases may add more.
enum class MetalFamily {
  apple1 = 1001,
  apple2 = 1002,
  apple3 = 1003,
  apple4 = 1004,
  apple5 = 1005,
  apple6 = 1006,
  apple7 = 1007,
  apple8 = 1008,
  apple9 = 1009,
  apple10 = 1010,
  mac2 = 2002,
  common1 = 3001,
  common2 = 3002,
  common3 = 3003,
  metal3 = 5001,
  metal4 = 5002,
};

/// Such as "apple7".
std::string_view to_string(MetalFamily family) noexcept;

/// What only a Metal device has. The threads and memory of a threadgroup, and the largest buffer, are the
/// `max_group_size`, `max_shared_bytes` and `max_buffer_bytes` of its Capabilities.
struct MetalCapabilities {
  std::uint64_t recommended_working_set = 0;  ///< Bytes. Ingot's buffers stay within it.
  bool compute_shaders = false;
  bool performance_shaders = false;     ///< Apple's Metal Performance Shaders support it.
  std::vector<MetalFamily> families{};  ///< All that it supports, in ascending order.

  bool supports(MetalFamily family) const noexcept;
};

/// What a device is and can do. Read once per process. A size that is not known is 0.
struct Capabilities {
  std::string name{};
  std::uint64_t total_memory = 0;  ///< Bytes; for the CPU, within the container's limit.
  int compute_units = 0;           ///< For the CPU, the cores left by affinity and the container's quota.
  bool unified_memory = false;     ///< The device works in the host's memory.
  bool fp64 = false;
  std::vector<std::string> instruction_sets{};  ///< The CPU's vector extensions that the system has enabled.
  std::string driver{};                         ///< Its name and version; empty for the CPU.
  bool is_gpu = false;                          ///< False for the CPU, also where it serves as an OpenCL device.
  int max_streams = 0;                          ///< That can exist at once, beside the default one.
  std::uint64_t max_group_size = 0;             ///< Threads in a group. A kernel's own limit may be lower.
  std::uint64_t max_shared_bytes = 0;           ///< Of a group.
  std::uint64_t max_constant_bytes = 0;         ///< Of one constant buffer.
  std::uint64_t max_buffer_bytes = 0;
  bool kernels_take_host_memory = false;     ///< Its own Memory::host buffers can be a kernel's, with no copy.
  std::optional<CudaCapabilities> cuda{};    ///< For a CUDA device.
  std::optional<MetalCapabilities> metal{};  ///< For a Metal device.
};

/// A device as its backend knows it. For CUDA the context is the primary one, a CUcontext. For Metal the handle is an
/// MTLDevice. For OpenCL they are a cl_device_id and the cl_context that Ingot uses. The others are null.
struct NativeDevice {
  void* handle = nullptr;
  void* context = nullptr;
};

/// A processor that exists on this machine: a cheap value that owns nothing. Any thread may use it.
class Device {
 public:
  /// The CPU, which every machine has. Starts no GPU driver.
  static constexpr Device cpu() noexcept { return {DeviceType::cpu, 0}; }

  /// Parses "cuda:1" in any letter case; a type alone means ordinal 0.
  /// Throws Error (invalid_argument), with the valid ids, if there is no such device.
  static Device get(std::string_view id);
  static Device get(DeviceType type, int ordinal = 0);

  static int count();
  static int count(DeviceType type);

  /// In the order of DeviceType, then of ordinals.
  static std::vector<Device> enumerate();
  static std::vector<Device> enumerate(DeviceType type);

  /// The device expected to run networks fastest.
  static Device best();

  /// Where the calling thread puts new things: the device of its innermost DeviceScope, or else best().
  static Device current();

  /// The device that the calling thread has selected through the backend's own API, as with cudaSetDevice; ordinal 0 if
  /// it has not, or the backend has no such call. No DeviceScope changes it. Throws as `get` does.
  static Device current(DeviceType type);

  constexpr DeviceType type() const noexcept { return type_; }
  constexpr int ordinal() const noexcept { return ordinal_; }
  friend constexpr bool operator==(Device, Device) noexcept = default;

  /// Such as "cpu:0".
  std::string id() const;

  /// Valid, and unchanged, until the process ends.
  const Capabilities& capabilities() const;

  /// Bytes that could be allocated now, those in its MemoryPool's cache included.
  std::uint64_t free_memory() const;

  /// Valid until the process ends. On CUDA it creates the context.
  NativeDevice native() const;

 private:
  friend struct detail::Access;
  constexpr Device(DeviceType type, int ordinal) noexcept : type_{type}, ordinal_{ordinal} {}

  DeviceType type_;
  int ordinal_;
};

/// Makes a device current on the calling thread until the scope ends.
class DeviceScope {
 public:
  explicit DeviceScope(Device device) noexcept;
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  Device device_;
  const Device* outer_;
};

/// Finds the devices. Each backend is probed once, when it is first asked for, from whichever thread asks.
/// One that is absent or broken has no devices and a reason; it never throws.
class DeviceRegistry {
 public:
  static DeviceRegistry& instance();
  DeviceRegistry(const DeviceRegistry&) = delete;
  DeviceRegistry& operator=(const DeviceRegistry&) = delete;

  /// Every backend that this release knows.
  static std::span<const DeviceType> types() noexcept;

  /// In ordinal order. Valid until the process ends.
  std::span<const Device> devices(DeviceType type) const;

  /// Why a backend has no devices; empty if it has some.
  std::string_view unavailable_reason(DeviceType type) const;

 private:
  friend struct detail::Access;
  struct State;
  DeviceRegistry();
  ~DeviceRegistry();

  std::unique_ptr<State> state_;
};

/// The threads that work for the CPU device, the calling one included. All host threads share them, in turn.
int cpu_threads();

/// Resizes that pool, after the work under way. 0 restores the default, one thread per usable core.
/// Throws Error (invalid_argument) outside 0 to 1024.
void set_cpu_threads(int threads);

}  // namespace ingot
