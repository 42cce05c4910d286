#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <atomic>
#include <ingot/error.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>

// OpenCL 1.2, as found at run time.
namespace ingot::opencl {

/// Set once a platform is found that is not thread-safe. From then on, calls take turns.
inline std::atomic<bool> calls_take_turns = false;
inline std::mutex call_turn;

template <class Signature>
struct EntryPoint;

template <class Result, class... Arguments>
struct EntryPoint<Result(Arguments...)> {
  Result operator()(Arguments... arguments) const {
    std::unique_lock turn{call_turn, std::defer_lock};
    if (calls_take_turns.load(std::memory_order_relaxed)) turn.lock();
    return address(arguments...);
  }

  Result (*address)(Arguments...) = nullptr;
};

#define INGOT_OPENCL_ENTRY_POINTS(X)                \
  X(build_program, clBuildProgram)                  \
  X(create_buffer, clCreateBuffer)                  \
  X(create_context, clCreateContext)                \
  X(create_kernel, clCreateKernel)                  \
  X(create_queue, clCreateCommandQueue)             \
  X(create_sub_buffer, clCreateSubBuffer)           \
  X(create_user_event, clCreateUserEvent)           \
  X(device_ids, clGetDeviceIDs)                     \
  X(enqueue_barrier, clEnqueueBarrierWithWaitList)  \
  X(enqueue_copy, clEnqueueCopyBuffer)              \
  X(enqueue_fill, clEnqueueFillBuffer)              \
  X(enqueue_kernel, clEnqueueNDRangeKernel)         \
  X(enqueue_map, clEnqueueMapBuffer)                \
  X(enqueue_marker, clEnqueueMarkerWithWaitList)    \
  X(enqueue_read, clEnqueueReadBuffer)              \
  X(enqueue_unmap, clEnqueueUnmapMemObject)         \
  X(enqueue_write, clEnqueueWriteBuffer)            \
  X(finish, clFinish)                               \
  X(flush, clFlush)                                 \
  X(argument_info, clGetKernelArgInfo)              \
  X(build_info, clGetProgramBuildInfo)              \
  X(device_info, clGetDeviceInfo)                   \
  X(event_info, clGetEventInfo)                     \
  X(group_info, clGetKernelWorkGroupInfo)           \
  X(kernel_info, clGetKernelInfo)                   \
  X(memory_info, clGetMemObjectInfo)                \
  X(platform_info, clGetPlatformInfo)               \
  X(profiling_info, clGetEventProfilingInfo)        \
  X(program_info, clGetProgramInfo)                 \
  X(queue_info, clGetCommandQueueInfo)              \
  X(platform_ids, clGetPlatformIDs)                 \
  X(program_from_binary, clCreateProgramWithBinary) \
  X(program_from_source, clCreateProgramWithSource) \
  X(release_event, clReleaseEvent)                  \
  X(release_kernel, clReleaseKernel)                \
  X(release_memory, clReleaseMemObject)             \
  X(release_program, clReleaseProgram)              \
  X(release_queue, clReleaseCommandQueue)           \
  X(retain_queue, clRetainCommandQueue)             \
  X(set_argument, clSetKernelArg)                   \
  X(set_event_callback, clSetEventCallback)         \
  X(set_user_event_status, clSetUserEventStatus)    \
  X(wait_for_events, clWaitForEvents)

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name that is declared.
#define INGOT_DECLARE(member, symbol) EntryPoint<decltype(symbol)> member;
  INGOT_OPENCL_ENTRY_POINTS(INGOT_DECLARE)
#undef INGOT_DECLARE
};

inline Api cl;

/// Fills `cl`, before any other use of it. Throws Error (unsupported) with the reason.
void load_api();

/// Says that `action` failed on `device`, with the name of the status and the code that fits it.
Error error_of(cl_int status, std::string_view device, std::string_view action);

inline void check(cl_int status, std::string_view device, std::string_view action) {
  if (status != CL_SUCCESS) throw error_of(status, device, action);
}

struct Release {
  void operator()(cl_event event) const noexcept { cl.release_event(event); }
  void operator()(cl_kernel kernel) const noexcept { cl.release_kernel(kernel); }
  void operator()(cl_mem memory) const noexcept { cl.release_memory(memory); }
  void operator()(cl_program program) const noexcept { cl.release_program(program); }
  void operator()(cl_command_queue queue) const noexcept { cl.release_queue(queue); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// The answer of a clGet...Info function to `question`, the arguments that come before the size.
template <class Answer, class Getter, class... Question>
Answer query(const Getter& get, Question... question) {
  Answer answer{};
  if constexpr (std::is_same_v<Answer, std::string>) {
    std::size_t size = 0;
    check(get(question..., 0, nullptr, &size), "opencl", "a query");
    answer.resize(size);
    if (size > 0) check(get(question..., size, answer.data(), nullptr), "opencl", "a query");
    answer.erase(answer.find_last_not_of(std::string_view{" \n\0", 3}) + 1);
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some answers are handles.
    check(get(question..., sizeof(Answer), static_cast<void*>(&answer), nullptr), "opencl", "a query");
  }
  return answer;
}

}  // namespace ingot::opencl
