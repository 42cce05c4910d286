// Oclgrind does a queue's work within clFlush, spins there on user events, and drops the callback of an event that is
// already complete. So each of its queues is driven by one of the CPU's, which does all the waiting.
#include <utility>

#include "runtime/cpu/queue.hpp"
#include "runtime/opencl/function.hpp"
#include "runtime/opencl/queue.hpp"

namespace ingot::opencl {
namespace {

class SimulatorQueue final : public runtime::Queue {
 public:
  explicit SimulatorQueue(std::unique_ptr<runtime::Queue> inner) : inner_{std::move(inner)} {}

  void submit(const runtime::Command& command) override {
    if (const auto* launch = std::get_if<runtime::Launch>(&command)) function_of(*launch).check(*launch);
    host_.call([this, command] {
      inner_->submit(command);
      finish();
    });
  }

  void replay(const std::shared_ptr<const runtime::Recorded>& recorded) override {
    host_.call([this, recorded] {
      inner_->replay(recorded);
      finish();
    });
  }

  std::shared_ptr<runtime::Fence> record() override {
    host_.call([this] { finish(); });  // For what the caller has queued through the native handle.
    return host_.record();
  }

  void wait_for(const std::shared_ptr<runtime::Fence>& fence) override { host_.wait_for(fence); }
  void forget_failure() override { host_.forget_failure(); }

  void* native() override {
    host_.record()->wait();
    return inner_->native();
  }

 private:
  /// Throws a failure, which the host's queue then keeps.
  void finish() {
    const auto fence = inner_->record();
    inner_->forget_failure();
    fence->wait();
    if (const std::exception_ptr failure = fence->failure()) std::rethrow_exception(failure);
  }

  std::unique_ptr<runtime::Queue> inner_;
  cpu::Queue host_{/*immediate=*/false};
};

}  // namespace

std::unique_ptr<runtime::Queue> on_own_thread(std::unique_ptr<runtime::Queue> queue) {
  return std::make_unique<SimulatorQueue>(std::move(queue));
}

}  // namespace ingot::opencl
