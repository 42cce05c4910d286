#include "runtime/opencl/function.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.hpp"

namespace ingot::opencl {

Owned<cl_kernel> make_kernel(const Context& context, cl_program program, const std::string& symbol) {
  cl_int status = CL_SUCCESS;
  Owned<cl_kernel> kernel{cl.create_kernel(program, symbol.c_str(), &status)};
  check(status, context.id, "making the kernel " + symbol);
  return kernel;
}

BoundKernel::BoundKernel(const Function& function)
    : function_{function},
      kernel_{make_kernel(function.context_, function.program_.get(), function.signature_.symbol)} {}

void BoundKernel::bind(const runtime::Launch& launch) {
  function_.check(launch);
  const std::uint64_t generation = function_.context_.memory_generation;
  const bool stale = std::exchange(generation_, std::nullopt) != generation;

  if (stale || launch.parameter_bytes != parameter_bytes_ ||
      std::memcmp(launch.parameters.data(), parameters_.data(), parameter_bytes_) != 0) {
    set(0, launch.parameter_bytes, launch.parameters.data());
    parameter_bytes_ = launch.parameter_bytes;
    std::memcpy(parameters_.data(), launch.parameters.data(), parameter_bytes_);
  }
  bind_buffers(launch, stale);
  // A sub-buffer's address comes back after its release, which no generation counts.
  if (slices_.empty()) generation_ = generation;

  const auto size = [](std::int64_t count) { return static_cast<std::size_t>(count); };
  const Size3& group = launch.group_size;
  group_size_ = {size(group.x), size(group.y), size(group.z)};
  threads_ = {size(launch.groups.x * group.x), size(launch.groups.y * group.y), size(launch.groups.z * group.z)};
}

void BoundKernel::bind_buffers(const runtime::Launch& launch, bool stale) {
  const Signature& signature = function_.signature_;
  cl_uint index = 1;
  bool any_moved = stale;
  for (std::size_t i = 0; i < signature.pointers.size(); ++i) {
    const runtime::Range& range = launch.buffers[i];
    const bool takes_offset = signature.pointers[i].takes_offset;
    void* const handle = range.offset == 0 || takes_offset || signature.is_portable() ? range.handle : slice_of(range);
    if (std::exchange(handles_[i], handle) != handle || stale)
      set(index, sizeof handle, static_cast<const void*>(&handle));
    const bool moved = std::exchange(offsets_[i], range.offset) != range.offset || stale;
    if (takes_offset && moved) set(index + 1, sizeof(cl_ulong), &offsets_[i]);
    any_moved |= moved;
    index += takes_offset ? 2 : 1;
  }
  if (signature.is_portable() && any_moved) set(index, signature.pointers.size() * sizeof(cl_ulong), offsets_.data());
}

void BoundKernel::set(cl_uint index, std::size_t bytes, const void* value) {
  if (const cl_int status = cl.set_argument(kernel_.get(), index, bytes, value); status != CL_SUCCESS) {
    throw error_of(status, function_.context_.id,
                   fmt::format("giving {} bytes to argument {} of {}", bytes, index, function_.name));
  }
}

cl_mem BoundKernel::slice_of(const runtime::Range& range) {
  const cl_buffer_region region{.origin = range.offset, .size = range.size};
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> slice{
      cl.create_sub_buffer(static_cast<cl_mem>(range.handle), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status)};
  opencl::check(status, function_.context_.id, "making a sub-buffer");
  return slices_.emplace_back(std::move(slice)).get();
}

Function::Function(const Context& context, SharedProgram program, Signature signature)
    : context_{context}, program_{std::move(program)}, signature_{std::move(signature)}, shared_{*this} {
  name = signature_.name;
  parameter_bytes = signature_.parameter_bytes;
  for (const Signature::Pointer& pointer : signature_.pointers) arguments.push_back(pointer.kind);

  cl_kernel kernel = shared_.handle();
  const auto largest = query<std::size_t>(cl.group_info, kernel, context.device, CL_KERNEL_WORK_GROUP_SIZE);
  max_group_size = static_cast<std::int64_t>(std::min<std::uint64_t>(largest, context.capabilities.max_group_size));
  max_group_sides = context.max_group_sides;

  const auto [x, y, z] =
      query<std::array<std::size_t, 3>>(cl.group_info, kernel, context.device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  if (x * y * z > 0) {
    required_group_size_ = Size3{x, y, z};
    max_group_size = std::min(max_group_size, static_cast<std::int64_t>(x * y * z));
  }
}

void Function::check(const runtime::Launch& launch) const {
  if (signature_.is_portable()) return;
  if (required_group_size_ && launch.group_size != *required_group_size_) {
    fail(ErrorCode::invalid_argument, "{}: its reqd_work_group_size is {} x {} x {}, and the launch has another", name,
         required_group_size_->x, required_group_size_->y, required_group_size_->z);
  }
  for (std::size_t i = 0; i < signature_.pointers.size(); ++i) {
    const std::uint64_t offset = launch.buffers[i].offset;
    if (signature_.pointers[i].takes_offset || offset % context_.sub_buffer_alignment == 0) continue;
    fail(ErrorCode::invalid_argument,
         "{}: buffer {} starts at byte {} of its cl_mem, and a plain pointer on {} needs a multiple of {}; declare a "
         "ulong after the pointer, which receives the offset",
         name, i, offset, context_.id, context_.sub_buffer_alignment);
  }
}

cl_int Function::launch(cl_command_queue queue, const runtime::Launch& launch) const {
  const std::scoped_lock lock{mutex_};
  shared_.bind(launch);
  const cl_int status = shared_.enqueue(queue);
  shared_.release_slices();
  return status;
}

}  // namespace ingot::opencl
