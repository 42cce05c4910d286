#include "runtime/opencl/driver.hpp"

#include "base/fail.hpp"
#include "runtime/opencl/context.hpp"
#include "runtime/opencl/program.hpp"
#include "runtime/opencl/queue.hpp"

namespace ingot::opencl {
namespace {

using runtime::Allocation;

bool means_no_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
         status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE || status == CL_MAP_FAILURE;
}

/// Null when the device is out of memory.
Owned<cl_mem> make_buffer(Context& context, cl_mem_flags flags, std::uint64_t bytes) {
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> buffer{cl.create_buffer(context.handle(), flags, bytes, nullptr, &status)};
  if (!means_no_memory(status)) check(status, context.id, "allocating memory");
  return buffer;
}

/// The buffer stays mapped, and commands only ever get its address, which drivers recognize as pinned.
Allocation allocate_pinned(Context& context, std::uint64_t bytes) {
  Owned<cl_mem> buffer = make_buffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes);
  if (!buffer) return {};
  cl_int status = CL_SUCCESS;
  void* address = cl.enqueue_map(context.service_queue(), buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                                 0, nullptr, nullptr, &status);
  if (means_no_memory(status)) return {};
  check(status, context.id, "mapping host memory");
  return {.handle = buffer.release(), .host = static_cast<std::byte*>(address)};
}

/// Drivers commit memory at its first use, which is too late to report a lack of it, so the bytes are counted here.
Allocation allocate_on_device(Context& context, cl_mem_flags flags, std::uint64_t bytes) {
  Owned<cl_mem> buffer = make_buffer(context, flags, bytes);
  if (!buffer) return {};
  if (context.allocated_bytes.fetch_add(bytes) + bytes > context.capabilities.total_memory) {
    context.allocated_bytes -= bytes;
    return {};
  }
  return {.handle = buffer.release()};
}

/// Another reference to the caller's queue.
Owned<cl_command_queue> share_queue(Context& context, cl_command_queue queue) {
  cl_command_queue_properties properties = 0;
  require(cl.queue_info(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, nullptr) == CL_SUCCESS,
          "{}: the handle to wrap is not a cl_command_queue", context.id);
  require(query<cl_context>(cl.queue_info, queue, CL_QUEUE_CONTEXT) == context.handle(),
          "{}: the queue to wrap is of another context; make it in that of Device::native()", context.id);
  require((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0, "{}: the queue to wrap is not in-order",
          context.id);
  check(cl.retain_queue(queue), context.id, "wrapping a queue");
  return Owned<cl_command_queue>{queue};
}

class Driver final : public runtime::Driver {
 public:
  std::vector<Capabilities> discover() override {
    contexts_ = find_devices();
    std::vector<Capabilities> all;
    all.reserve(contexts_.size());
    for (const auto& context : contexts_) all.push_back(context->capabilities);
    return all;
  }

  std::uint64_t free_memory(int ordinal) override { return at(ordinal).capabilities.total_memory; }

  NativeDevice native(int ordinal) override { return {.handle = at(ordinal).device, .context = at(ordinal).handle()}; }

  Allocation allocate(int ordinal, Memory memory, std::uint64_t bytes) override {
    Context& context = at(ordinal);
    if (bytes > context.capabilities.max_buffer_bytes) return {};
    if (memory == Memory::host) return allocate_pinned(context, bytes);
    return allocate_on_device(context, memory == Memory::constant ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE, bytes);
  }

  void free(int ordinal, Memory memory, Allocation allocation) noexcept override {
    Context& context = at(ordinal);
    const Owned<cl_mem> buffer{static_cast<cl_mem>(allocation.handle)};
    if (memory == Memory::host) {
      cl.enqueue_unmap(context.service_queue(), buffer.get(), allocation.host, 0, nullptr, nullptr);
      cl.finish(context.service_queue());
    } else {
      std::size_t bytes = 0;
      cl.memory_info(buffer.get(), CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
      context.allocated_bytes -= bytes;
    }
    ++context.memory_generation;
  }

  Allocation wrap(int ordinal, void* handle, std::uint64_t bytes) override {
    Context& context = at(ordinal);
    auto* const buffer = static_cast<cl_mem>(handle);
    cl_mem_object_type type = 0;
    require(buffer != nullptr && cl.memory_info(buffer, CL_MEM_TYPE, sizeof type, &type, nullptr) == CL_SUCCESS &&
                type == CL_MEM_OBJECT_BUFFER,
            "{}: the handle to wrap is not a cl_mem buffer", context.id);
    require(query<cl_context>(cl.memory_info, buffer, CL_MEM_CONTEXT) == context.handle(),
            "{}: the buffer to wrap is of another context; make it in that of Device::native()", context.id);
    const auto size = query<std::size_t>(cl.memory_info, buffer, CL_MEM_SIZE);
    require(bytes <= size, "{}: cannot wrap {} bytes of a cl_mem that has {}", context.id, bytes, size);
    ++context.memory_generation;  // The caller frees its own buffers unseen.
    return {.handle = handle};
  }

  std::unique_ptr<runtime::Queue> open_queue(int ordinal, void* native_handle) override {
    Context& context = at(ordinal);
    auto* const callers = static_cast<cl_command_queue>(native_handle);
    auto queue =
        queue_over(context, callers ? share_queue(context, callers) : context.make_queue(), callers != nullptr);
    return context.is_simulator ? on_own_thread(std::move(queue)) : std::move(queue);
  }

  std::shared_ptr<const runtime::Recorded> prepare(int /*ordinal*/,
                                                   std::span<const runtime::Command> commands) override {
    return bind_commands(commands);
  }

  std::string compiler_identity(int ordinal) override { return identity_of_compiler(at(ordinal)); }

  std::string compile(int ordinal, const KernelSource& source, const LibraryOptions& options) override {
    return compile_program(at(ordinal), source, options);
  }

  std::vector<std::shared_ptr<const runtime::Function>> load(int ordinal, const std::string& code) override {
    return load_program(at(ordinal), code);
  }

 private:
  Context& at(int ordinal) const { return *contexts_[ordinal]; }

  std::vector<std::unique_ptr<Context>> contexts_;
};

}  // namespace

std::unique_ptr<runtime::Driver> open_driver() {
  load_api();
  return std::make_unique<Driver>();
}

}  // namespace ingot::opencl
