#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/command.hpp"
#include "runtime/opencl/context.hpp"

namespace ingot::opencl {

using SharedProgram = std::shared_ptr<std::remove_pointer_t<cl_program>>;

/// A kernel's arguments: its parameter struct, a pointer for each buffer and, if it is portable, all their offsets.
struct Signature {
  struct Pointer {
    runtime::Argument kind;
    bool takes_offset;  ///< A ulong follows it, for the offset in bytes.
  };

  bool is_portable() const { return parameter_bytes.has_value(); }

  std::string name;
  std::string symbol;
  std::optional<std::size_t> parameter_bytes;
  std::vector<Pointer> pointers;
};

Owned<cl_kernel> make_kernel(const Context& context, cl_program program, const std::string& symbol);

class Function;

/// A cl_kernel that remembers its arguments, so as to set only those that change.
class BoundKernel {
 public:
  explicit BoundKernel(const Function& function);

  /// Throws Error (invalid_argument) for what Function::check does, or an argument that the driver refuses.
  void bind(const runtime::Launch& launch);

  /// Several threads may call it at once, but not during `bind`.
  cl_int enqueue(cl_command_queue queue) const {
    return cl.enqueue_kernel(queue, kernel_.get(), 3, nullptr, threads_.data(), group_size_.data(), 0, nullptr,
                             nullptr);
  }

  /// Lets go of the sub-buffers that `bind` made, which keep their parents' memory.
  void release_slices() noexcept { slices_.clear(); }

  cl_kernel handle() const { return kernel_.get(); }

 private:
  void bind_buffers(const runtime::Launch& launch, bool stale);
  void set(cl_uint index, std::size_t bytes, const void* value);
  cl_mem slice_of(const runtime::Range& range);

  const Function& function_;
  Owned<cl_kernel> kernel_;
  std::array<std::size_t, 3> threads_{};
  std::array<std::size_t, 3> group_size_{};

  std::optional<std::uint64_t> generation_;  ///< The Context's when the members below were set; empty if they are not.
  std::size_t parameter_bytes_ = 0;
  std::array<std::byte, max_kernel_parameter_bytes> parameters_{};
  std::array<void*, max_kernel_buffers> handles_{};
  std::array<cl_ulong, max_kernel_buffers> offsets_{};
  std::vector<Owned<cl_mem>> slices_;
};

class Function final : public runtime::Function {
 public:
  Function(const Context& context, SharedProgram program, Signature signature);

  /// Throws Error (invalid_argument) if the launch breaks a rule that only native kernels have.
  void check(const runtime::Launch& launch) const;

  /// Binds and enqueues. Any threads may call it at once.
  cl_int launch(cl_command_queue queue, const runtime::Launch& launch) const;

 private:
  friend class BoundKernel;

  const Context& context_;
  SharedProgram program_;
  Signature signature_;
  std::optional<Size3> required_group_size_;
  mutable std::mutex mutex_;
  mutable BoundKernel shared_;
};

inline const Function& function_of(const runtime::Launch& launch) {
  return static_cast<const Function&>(*launch.function);
}

}  // namespace ingot::opencl
