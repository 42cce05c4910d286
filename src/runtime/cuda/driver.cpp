#include "runtime/cuda/driver.hpp"

#include <array>
#include <deque>
#include <mutex>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/cuda/function.hpp"
#include "runtime/cuda/graph.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "runtime/cuda/queue.hpp"

namespace ingot::cuda {
namespace {

using runtime::Allocation;

/// That of the widest load of a kernel.
constexpr CUdeviceptr least_alignment = 16;

bool is_granted(const Context& context, CUresult status) {
  if (status != CUDA_ERROR_OUT_OF_MEMORY) context.check(status, "allocating memory");
  return status == CUDA_SUCCESS;
}

/// What the driver knows of an address; zeros if it is not CUDA's.
struct Place {
  unsigned type = 0;
  int ordinal = 0;
  CUcontext context = nullptr;  ///< Null for the memory of a pool, which is the device's.
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
};

Place place_of(Context& context, CUdeviceptr address) {
  Place place;
  std::array which{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_CONTEXT,
                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, which.size()> results{&place.type, &place.ordinal, static_cast<void*>(&place.context), &place.start,
                                          &place.bytes};
  context.check(context.call(cu.pointer_attributes, unsigned{which.size()}, which.data(), results.data(), address),
                "looking an address up");
  return place;
}

void require_wrappable(Context& context, CUstream stream) {
  require(stream != CU_STREAM_PER_THREAD,
          "{}: the per-thread stream cannot be wrapped, since any thread may use a Stream", context.id);
  CUcontext owner = nullptr;
  require(context.call(cu.stream_context, stream, &owner) == CUDA_SUCCESS && owner == context.handle(),
          "{}: the handle to wrap is not a CUstream of the device's primary context", context.id);
}

/// Only makes copies faster: without it, the driver takes them through the host.
void try_to_enable_access(Context& from, Context& to) {
  int is_possible = 0;
  if (cu.can_access_peer(&is_possible, from.device, to.device) == CUDA_SUCCESS && is_possible != 0) {
    from.call_beside_captures(cu.enable_peer_access, to.handle(), 0U);
  }
}

class Driver final : public runtime::Driver {
 public:
  std::vector<Capabilities> discover() override {
    int count = 0;
    check(cu.device_count(&count), "cuda", "counting the devices");
    std::vector<Capabilities> all;
    all.reserve(count);
    for (int ordinal = 0; ordinal < count; ++ordinal) all.push_back(contexts_.emplace_back(ordinal).capabilities);
    return all;
  }

  int selected() override {
    CUcontext current = nullptr;
    check(cu.current_context(&current), "cuda", "reading the thread's context");
    if (!current) return 0;
    CUdevice device = 0;
    check(cu.current_device(&device), "cuda", "reading the thread's device");
    for (const Context& context : contexts_) {
      if (context.device == device) return context.ordinal;
    }
    return 0;
  }

  bool connect(int ordinal, int other) override {
    const std::scoped_lock lock{mutex_};
    if (connected_.insert(std::minmax(ordinal, other)).second) {
      try_to_enable_access(contexts_[ordinal], contexts_[other]);
      try_to_enable_access(contexts_[other], contexts_[ordinal]);
    }
    return true;
  }

  std::uint64_t free_memory(int ordinal) override {
    Context& context = contexts_[ordinal];
    std::size_t available = 0;
    std::size_t total = 0;
    context.check(context.call_beside_captures(cu.memory_info, &available, &total), "reading the free memory");
    return available;
  }

  NativeDevice native(int ordinal) override { return {.context = contexts_[ordinal].handle()}; }

  /// Constant memory is device memory that kernels read through the read-only cache.
  Allocation allocate(int ordinal, Memory memory, std::uint64_t bytes) override {
    Context& context = contexts_[ordinal];
    if (memory == Memory::host) {
      void* pinned = nullptr;
      const CUresult status =
          context.call_beside_captures(cu.allocate_pinned, &pinned, bytes, unsigned{CU_MEMHOSTALLOC_PORTABLE});
      return is_granted(context, status) ? Allocation{pinned, static_cast<std::byte*>(pinned)} : Allocation{};
    }
    CUdeviceptr address = 0;
    const CUresult status = context.call_beside_captures(cu.allocate, &address, bytes);
    return is_granted(context, status) ? Allocation{to_pointer(address)} : Allocation{};
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): only creating the context throws, and allocating has done that.
  void free(int ordinal, Memory memory, Allocation allocation) noexcept override {
    if (memory == Memory::host) {
      contexts_[ordinal].call_beside_captures(cu.free_pinned, allocation.handle);
    } else {
      contexts_[ordinal].call_beside_captures(cu.free, reinterpret_cast<CUdeviceptr>(allocation.handle));
    }
  }

  Allocation wrap(int ordinal, void* handle, std::uint64_t bytes) override {
    Context& context = contexts_[ordinal];
    const auto address = reinterpret_cast<CUdeviceptr>(handle);
    const Place place = place_of(context, address);
    require(place.type == CU_MEMORYTYPE_DEVICE, "{}: the address to wrap is not in device memory", context.id);
    require(place.ordinal == ordinal, "{}: the memory to wrap is of cuda:{}", context.id, place.ordinal);
    require(place.context == nullptr || place.context == context.handle(),
            "{}: the memory to wrap is of another context; allocate it in that of Device::native()", context.id);
    const std::uint64_t left = place.start + place.bytes - address;
    require(bytes <= left, "{}: cannot wrap {} bytes of an allocation that has {} from there", context.id, bytes, left);
    require(address % least_alignment == 0,
            "{}: the address to wrap is no multiple of {}; wrap one that is, and slice it", context.id,
            least_alignment);
    return {.handle = handle};
  }

  std::unique_ptr<runtime::Queue> open_queue(int ordinal, void* native_handle) override {
    auto* const callers = static_cast<CUstream>(native_handle);
    if (callers) require_wrappable(contexts_[ordinal], callers);
    return cuda::open_queue(contexts_[ordinal], callers);
  }

  std::shared_ptr<const runtime::Recorded> prepare(int ordinal, std::span<const runtime::Command> commands) override {
    return std::make_shared<Recorded>(contexts_[ordinal], commands);
  }

  std::string compiler_identity(int ordinal) override { return identity_of_compiler(contexts_[ordinal]); }

  std::string compile(int ordinal, const KernelSource& source, const LibraryOptions& options) override {
    return compile_image(contexts_[ordinal], source, options);
  }

  std::vector<std::shared_ptr<const runtime::Function>> load(int ordinal, const std::string& code) override {
    return load_module(contexts_[ordinal], code);
  }

 private:
  std::deque<Context> contexts_;
  std::mutex mutex_;
  std::set<std::pair<int, int>> connected_;
};

}  // namespace

std::unique_ptr<runtime::Driver> open_driver() {
  load_api();
  return std::make_unique<Driver>();
}

}  // namespace ingot::cuda
