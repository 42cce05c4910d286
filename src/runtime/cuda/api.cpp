#include "runtime/cuda/api.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "base/fail.hpp"
#include "runtime/cuda/shared_library.hpp"

namespace ingot::cuda {
namespace {

void refuse_after_main() {
  if (!is_forked()) shutdown_status = CUDA_ERROR_DEINITIALIZED;
}

void refuse_in_child() { shutdown_status = CUDA_ERROR_NOT_INITIALIZED; }

/// The main thread's objects are destroyed before any static one, which a handler given to atexit cannot promise.
struct EndOfMain {
  EndOfMain() = default;
  EndOfMain(const EndOfMain&) = delete;
  EndOfMain& operator=(const EndOfMain&) = delete;
  ~EndOfMain() { refuse_after_main(); }
};

[[gnu::constructor]] void watch_main_thread() {
  if (::gettid() != ::getpid()) return;
  thread_local const EndOfMain end;
}

std::string describe(CUresult status) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (!cu.error_name.address || !cu.error_text.address || cu.error_name(status, &name) != CUDA_SUCCESS ||
      cu.error_text(status, &text) != CUDA_SUCCESS) {
    return fmt::format("CUDA's error {}", static_cast<int>(status));
  }
  return fmt::format("{} ({}: {})", name, static_cast<int>(status), text);
}

/// Throws the reason for zero devices that `status` stands for.
void require_started(CUresult status) {
  constexpr ErrorCode code = ErrorCode::unsupported;
  constexpr int insufficient_driver = 35;  // Only the header of CUDA's runtime names it.
  switch (static_cast<int>(status)) {
    case CUDA_SUCCESS: return;
    case CUDA_ERROR_STUB_LIBRARY:
      fail(code,
           "the CUDA library is the toolkit's stub; install NVIDIA's driver, and take the folder of stubs off "
           "the library path");
    case insufficient_driver:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      fail(code, "the CUDA driver is too old, or does not match its library: {}; update it, or restart after an update",
           describe(status));
    case CUDA_ERROR_NO_DEVICE: fail(code, "the CUDA driver finds no device; CUDA_VISIBLE_DEVICES may hide them");
    default: fail(code, "the CUDA driver does not start: {}", describe(status));
  }
}

/// A status after which the driver refuses all work until the process ends.
bool is_permanent(CUresult status) {
  switch (status) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED: return true;
    default: return false;
  }
}

/// A status that comes of the application's capture of a graph, and leaves the device usable.
bool is_of_capture(CUresult status) {
  return status >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && status <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
}

std::string_view remedy_for(CUresult status) {
  if (is_permanent(status)) return "; the cause may be any earlier work, and CUDA is lost until the process restarts";
  return is_of_capture(status) ? "; a wrapped stream cannot be captured, so record an ingot::Graph instead" : "";
}

ErrorCode code_of(CUresult status) {
  if (is_of_capture(status)) return ErrorCode::invalid_argument;
  switch (status) {
    case CUDA_ERROR_OUT_OF_MEMORY: return ErrorCode::out_of_memory;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return ErrorCode::invalid_argument;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return ErrorCode::unsupported;
    default: return ErrorCode::device_lost;
  }
}

template <class Pointer>
void resolve(EntryPoint<Pointer>& entry, PFN_cuGetProcAddress_v12000 look_up, const char* symbol, int version) {
  void* address = nullptr;
  require_started(look_up(symbol, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr));
  if (!address) fail(ErrorCode::unsupported, "the CUDA driver is too old: it lacks {}; update it", symbol);
  entry.address = reinterpret_cast<Pointer>(address);
}

}  // namespace

void load_api() {
  const SharedLibrary library = SharedLibrary::of_driver();
  require_started(library.function<PFN_cuDriverGetVersion_v2020>("cuDriverGetVersion")(&cu.version));
  if (cu.version < least_driver_version) {
    fail(ErrorCode::unsupported, "the CUDA driver is too old: it supports CUDA {}, and Ingot needs {}; update it",
         version_name(cu.version), version_name(least_driver_version));
  }
  const auto look_up = library.function<PFN_cuGetProcAddress_v12000>("cuGetProcAddress_v2");
#define INGOT_RESOLVE(member, symbol, since) resolve(cu.member, look_up, #symbol, since);
  INGOT_CUDA_ENTRY_POINTS(INGOT_RESOLVE)
#undef INGOT_RESOLVE
  require_started(cu.init(0));

  // For an exit from another thread. It is registered after the driver's own handlers, so it runs before them.
  static_cast<void>(std::atexit(refuse_after_main));
  ::pthread_atfork(nullptr, nullptr, refuse_in_child);
}

std::string version_name(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

Error error_of(CUresult status, std::string_view device, std::string_view action) {
  if (shutdown_status != CUDA_SUCCESS) {
    return {ErrorCode::device_lost, fmt::format("{}: {} failed, since CUDA cannot be used {}", device, action,
                                                is_forked() ? "in the child of a fork" : "after main returns")};
  }
  return {code_of(status),
          fmt::format("{}: {} failed with {}{}", device, action, describe(status), remedy_for(status))};
}

}  // namespace ingot::cuda
