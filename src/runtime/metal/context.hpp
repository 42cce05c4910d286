#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/fail.hpp"
#include "runtime/metal/allocator.hpp"
#include "runtime/metal/api.hpp"

namespace ingot::metal {

/// One device, for the life of the process. Any thread may use it.
struct Context {
  Context(Owned<MTL::Device> its_device, int ordinal);

  /// Passes on what Metal has made. Throws Error (out_of_memory) for nil, to which a message would silently do nothing.
  template <class Object>
  Object* made(Object* object, std::string_view what) const {
    if (!object) fail(ErrorCode::out_of_memory, "{}: out of memory: Metal cannot make {}", id, what);
    return object;
  }

  const Owned<MTL::Device> device;
  const std::string id;
  const Capabilities capabilities;
  Allocator allocator;

  // The kernels of bytes.kernel, which the first queue that needs one compiles.
  std::mutex byte_kernels_mutex;
  std::vector<std::shared_ptr<const runtime::Function>> byte_kernels;
};

/// Whether it has SIMD groups of 32 threads and atomics on floats.
inline bool is_apple_gpu(const Capabilities& capabilities) {
  return capabilities.metal && capabilities.metal->supports(MetalFamily::apple7);
}

/// Throws Error (unsupported) with the reason if there are none.
std::vector<std::unique_ptr<Context>> find_devices();

}  // namespace ingot::metal
