#include "runtime/metal/driver.hpp"

#include "base/fail.hpp"
#include "runtime/metal/context.hpp"
#include "runtime/metal/program.hpp"
#include "runtime/metal/queue.hpp"

namespace ingot::metal {
namespace {

using runtime::Allocation;

void check_callers_buffer(const Context& context, MTL::Buffer* buffer, std::uint64_t bytes) {
  require(responds_to(buffer, "contents"), "{}: the handle to wrap is not an MTLBuffer", context.id);
  require(buffer->device() == context.device.get(),
          "{}: the buffer to wrap is of another device; make it with that of Device::native()", context.id);
  const std::uint64_t length = buffer->length();
  require(bytes <= length, "{}: cannot wrap {} bytes of an MTLBuffer that has {}", context.id, bytes, length);
  require(buffer->hazardTrackingMode() != MTL::HazardTrackingModeUntracked,
          "{}: the buffer to wrap is untracked; make it, or its heap, with MTLHazardTrackingModeTracked", context.id);
}

/// Another reference to the caller's queue.
Owned<MTL::CommandQueue> share_queue(const Context& context, MTL::CommandQueue* queue) {
  require(responds_to(queue, "commandBuffer"), "{}: the handle to wrap is not an MTLCommandQueue", context.id);
  require(queue->device() == context.device.get(),
          "{}: the queue to wrap is of another device; make it with that of Device::native()", context.id);
  return retain(queue);
}

class Driver final : public runtime::Driver {
 public:
  std::vector<Capabilities> discover() override {
    const AutoreleasePool pool;
    contexts_ = find_devices();
    std::vector<Capabilities> all;
    all.reserve(contexts_.size());
    for (const auto& context : contexts_) all.push_back(context->capabilities);
    return all;
  }

  std::uint64_t free_memory(int ordinal) override {
    const AutoreleasePool pool;
    return at(ordinal).allocator.free_bytes();
  }

  NativeDevice native(int ordinal) override { return {.handle = at(ordinal).device.get()}; }

  Allocation allocate(int ordinal, Memory memory, std::uint64_t bytes) override {
    const AutoreleasePool pool;
    return at(ordinal).allocator.allocate(memory, bytes);
  }

  void free(int ordinal, Memory /*memory*/, Allocation allocation) noexcept override {
    const AutoreleasePool pool;
    at(ordinal).allocator.free(allocation);
  }

  Allocation wrap(int ordinal, void* handle, std::uint64_t bytes) override {
    const AutoreleasePool pool;
    check_callers_buffer(at(ordinal), static_cast<MTL::Buffer*>(handle), bytes);
    return {.handle = handle};
  }

  std::unique_ptr<runtime::Queue> open_queue(int ordinal, void* native_handle) override {
    const AutoreleasePool pool;
    Context& context = at(ordinal);
    if (native_handle) {
      return queue_over(context, share_queue(context, static_cast<MTL::CommandQueue*>(native_handle)), true);
    }
    return queue_over(context, Owned<MTL::CommandQueue>{context.made(context.device->newCommandQueue(), "a queue")},
                      false);
  }

  std::shared_ptr<const runtime::Recorded> prepare(int /*ordinal*/,
                                                   std::span<const runtime::Command> commands) override {
    return keep_commands(commands);
  }

  std::string compiler_identity(int ordinal) override { return identity_of_compiler(at(ordinal)); }

  std::string compile(int ordinal, const KernelSource& source, const LibraryOptions& options) override {
    return package_program(at(ordinal), source, options);
  }

  std::vector<std::shared_ptr<const runtime::Function>> load(int ordinal, const std::string& code) override {
    const AutoreleasePool pool;
    return load_program(at(ordinal), code);
  }

 private:
  Context& at(int ordinal) const { return *contexts_[ordinal]; }

  std::vector<std::unique_ptr<Context>> contexts_;
};

}  // namespace

std::unique_ptr<runtime::Driver> open_driver() { return std::make_unique<Driver>(); }

}  // namespace ingot::metal
