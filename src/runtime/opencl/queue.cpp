#include "runtime/opencl/queue.hpp"

#include <array>
#include <bit>
#include <variant>
#include <vector>

#include "runtime/opencl/fence.hpp"
#include "runtime/opencl/function.hpp"

namespace ingot::opencl {
namespace {

using runtime::Copy;
using runtime::Fill;
using runtime::Launch;

struct BoundLaunch {
  std::shared_ptr<const runtime::Function> function;
  std::unique_ptr<BoundKernel> kernel;
};

struct Recorded final : runtime::Recorded {
  std::vector<std::variant<Copy, Fill, BoundLaunch>> steps;
};

cl_mem memory_of(const runtime::Range& range) { return static_cast<cl_mem>(range.handle); }

class Queue final : public runtime::Queue {
 public:
  Queue(Context& context, Owned<cl_command_queue> handle, bool is_callers)
      : context_{context}, handle_{std::move(handle)}, caller_has_handle_{is_callers} {}

  void submit(const runtime::Command& command) override {
    enqueue_unless_refused(command);
    flush();
  }

  void replay(const std::shared_ptr<const runtime::Recorded>& recorded) override {
    for (const auto& step : static_cast<const Recorded&>(*recorded).steps) enqueue_unless_refused(step);
    flush();
  }

  std::shared_ptr<runtime::Fence> record() override {
    cl_event event = nullptr;
    SharedEvent marker;
    if (accepted(cl.enqueue_marker(handle_.get(), 0, nullptr, &event), "recording an event")) {
      marker.reset(event, Release{});
      flush();
    } else {
      cl.finish(handle_.get());  // The one way left to know that the work is over.
    }
    return std::make_shared<Fence>(context_, std::move(marker), history_, refusal_, caller_has_handle_);
  }

  void wait_for(const std::shared_ptr<runtime::Fence>& fence) override {
    if (fence->done()) return;
    const auto* own = dynamic_cast<const Fence*>(fence.get());
    const bool queued =
        own && own->is_safe_to_await_in(context_) ? wait_on_device(own->marker()) : wait_through_host(*fence);
    queued ? flush() : fence->wait();
  }

  void forget_failure() override {
    refusal_ = nullptr;
    history_ = std::make_shared<History>(context_);
  }

  void* native() override {
    caller_has_handle_ = true;
    return handle_.get();
  }

 private:
  /// What the driver refuses is a failure of the queue, like one that it finds later.
  bool accepted(cl_int status, std::string_view action) {
    if (status != CL_SUCCESS && !refusal_) refusal_ = std::make_exception_ptr(error_of(status, context_.id, action));
    return status == CL_SUCCESS;
  }

  void flush() { accepted(cl.flush(handle_.get()), "starting work"); }

  template <class Step>
  void enqueue_unless_refused(const Step& step) {
    if (!refusal_) std::visit([this](const auto& kind) { this->enqueue(kind); }, step);
  }

  void enqueue(const Copy& copy) {
    const auto& [to, from] = copy;
    cl_command_queue queue = handle_.get();
    if (!from.handle) {
      accepted(cl.enqueue_write(queue, memory_of(to), CL_FALSE, to.offset, to.size, from.host, 0, nullptr, nullptr),
               "a copy from the host");
    } else if (!to.handle) {
      accepted(cl.enqueue_read(queue, memory_of(from), CL_FALSE, from.offset, to.size, to.host, 0, nullptr, nullptr),
               "a copy to the host");
    } else {
      accepted(
          cl.enqueue_copy(queue, memory_of(from), memory_of(to), from.offset, to.offset, to.size, 0, nullptr, nullptr),
          "a copy");
    }
  }

  /// Drivers store a pattern at a time, so it is the widest that divides the offset and the size.
  void enqueue(const Fill& fill) {
    const runtime::Range& to = fill.destination;
    std::array<std::byte, 16> pattern{};
    pattern.fill(fill.value);
    const std::size_t width = std::size_t{1} << std::countr_zero(to.offset | to.size | pattern.size());
    accepted(
        cl.enqueue_fill(handle_.get(), memory_of(to), pattern.data(), width, to.offset, to.size, 0, nullptr, nullptr),
        "a fill");
  }

  void enqueue(const Launch& launch) {
    accepted(function_of(launch).launch(handle_.get(), launch), launch.function->name);
  }

  void enqueue(const BoundLaunch& launch) { accepted(launch.kernel->enqueue(handle_.get()), launch.function->name); }

  bool wait_on_device(cl_event event) { return cl.enqueue_barrier(handle_.get(), 1, &event, nullptr) == CL_SUCCESS; }

  /// The user event completes even if the fence has failed, since a failed one would end this queue's work.
  bool wait_through_host(runtime::Fence& fence) {
    cl_event event = cl.create_user_event(context_.handle(), nullptr);
    if (!event) return false;
    const SharedEvent gate{event, Release{}};
    const bool queued = wait_on_device(event);
    fence.when_done([gate] { cl.set_user_event_status(gate.get(), CL_COMPLETE); });
    return queued;
  }

  Context& context_;
  Owned<cl_command_queue> handle_;
  bool caller_has_handle_;
  std::shared_ptr<History> history_ = std::make_shared<History>(context_);
  std::exception_ptr refusal_;
};

}  // namespace

std::unique_ptr<runtime::Queue> queue_over(Context& context, Owned<cl_command_queue> handle, bool is_callers) {
  return std::make_unique<Queue>(context, std::move(handle), is_callers);
}

std::shared_ptr<const runtime::Recorded> bind_commands(std::span<const runtime::Command> commands) {
  auto recorded = std::make_shared<Recorded>();
  recorded->steps.reserve(commands.size());
  for (const runtime::Command& command : commands) {
    if (const auto* launch = std::get_if<Launch>(&command)) {
      auto kernel = std::make_unique<BoundKernel>(function_of(*launch));
      kernel->bind(*launch);
      recorded->steps.emplace_back(BoundLaunch{launch->function, std::move(kernel)});
    } else if (const auto* copy = std::get_if<Copy>(&command)) {
      recorded->steps.emplace_back(*copy);
    } else {
      recorded->steps.emplace_back(std::get<Fill>(command));
    }
  }
  return recorded;
}

}  // namespace ingot::opencl
