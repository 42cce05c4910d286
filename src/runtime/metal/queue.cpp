// A queue hands its work to a thread of its own, which can do what the caller must not: wait for room in Metal's queue,
// for the host or for another device, and commit the open command buffer when no further call comes.
#include "runtime/metal/queue.hpp"

#include <condition_variable>
#include <deque>
#include <optional>
#include <thread>
#include <utility>

#include "runtime/metal/submitter.hpp"

namespace ingot::metal {
namespace {

using Step = std::function<void(Submitter&)>;

/// Metal's queue holds 64 unfinished command buffers. Lent ones must leave room for the work that precedes them.
constexpr std::size_t max_lent = 32;

struct Recorded final : runtime::Recorded {
  std::vector<runtime::Command> commands;
};

/// What wakes the thread. Completion handlers share it.
struct Inbox {
  template <class Change>
  void post(const Change& change) {
    {
      const std::scoped_lock lock{mutex};
      change(*this);
      has_news = true;
    }
    changed.notify_one();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Step> steps;
  bool has_news = false;
  bool is_closing = false;
  bool is_clear = false;
};

class Queue final : public runtime::Queue {
 public:
  Queue(Context& context, Owned<MTL::CommandQueue> handle, bool is_callers)
      : context_{context},
        handle_{std::move(handle)},
        submitter_{context, *handle_, is_callers, [inbox = inbox_] { inbox->post([](Inbox& /*inbox*/) {}); }},
        thread_{[this] { serve(); }} {}

  ~Queue() override {
    inbox_->post([](Inbox& inbox) { inbox.is_closing = true; });
    thread_.join();
  }

  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  void submit(const runtime::Command& command) override {
    add([command](Submitter& submitter) { submitter.run(command); });
  }

  void replay(const std::shared_ptr<const runtime::Recorded>& recorded) override {
    add([recorded](Submitter& submitter) {
      for (const auto& command : static_cast<const Recorded&>(*recorded).commands) submitter.run(command);
    });
  }

  std::shared_ptr<runtime::Fence> record() override {
    auto fence = std::make_shared<Fence>(context_);
    add([fence](Submitter& submitter) { submitter.record(fence); });
    return fence;
  }

  void wait_for(const std::shared_ptr<runtime::Fence>& fence) override {
    if (!fence->done()) add([fence](Submitter& submitter) { submitter.wait_for(fence); });
  }

  void forget_failure() override { add(&Submitter::forget_failure); }

  /// A command buffer of its own, which the next call takes back.
  void* native() override {
    take_back_lent();
    if (ends_of_lent_.size() == max_lent) {
      ends_of_lent_.front()->wait();
      ends_of_lent_.pop_front();
    }
    const AutoreleasePool pool;
    lent_ = retain(context_.made(handle_->commandBuffer(), "a command buffer"));
    return lent_.get();
  }

  bool is_clear() override {
    const std::scoped_lock lock{inbox_->mutex};
    return inbox_->is_clear && !lent_;
  }

 private:
  void add(Step step) {
    take_back_lent();
    inbox_->post([&](Inbox& inbox) {
      inbox.steps.push_back(std::move(step));
      inbox.is_clear = false;
    });
  }

  void take_back_lent() {
    if (!lent_) return;
    const std::shared_ptr<MTL::CommandBuffer> filled = std::move(lent_);
    add([filled](Submitter& submitter) { submitter.run(*filled); });
    ends_of_lent_.push_back(record());
  }

  /// Waits for news, which may bring no step. Nothing once the queue is closed.
  std::optional<std::deque<Step>> next_steps() {
    Inbox& inbox = *inbox_;
    std::unique_lock lock{inbox.mutex};
    inbox.is_clear = inbox.steps.empty() && submitter_.is_clear();
    inbox.changed.wait(lock, [&] { return inbox.has_news || inbox.is_closing; });
    inbox.has_news = false;
    if (inbox.is_closing && inbox.steps.empty()) return std::nullopt;
    return std::exchange(inbox.steps, {});
  }

  void serve() {
    while (auto steps = next_steps()) {
      for (; !steps->empty(); steps->pop_front()) take(steps->front());
      take(&Submitter::keep_going);
    }
    take(&Submitter::drain);
  }

  void take(const Step& step) {
    const AutoreleasePool pool;
    try {
      step(submitter_);
    } catch (...) {
      submitter_.add_failure(std::current_exception());
    }
  }

  Context& context_;
  Owned<MTL::CommandQueue> handle_;
  Owned<MTL::CommandBuffer> lent_;
  std::deque<std::shared_ptr<runtime::Fence>> ends_of_lent_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  Submitter submitter_;  ///< The thread's alone.
  std::thread thread_;
};

}  // namespace

std::unique_ptr<runtime::Queue> queue_over(Context& context, Owned<MTL::CommandQueue> handle, bool is_callers) {
  return std::make_unique<Queue>(context, std::move(handle), is_callers);
}

std::shared_ptr<const runtime::Recorded> keep_commands(std::span<const runtime::Command> commands) {
  auto recorded = std::make_shared<Recorded>();
  recorded->commands.assign(commands.begin(), commands.end());
  return recorded;
}

}  // namespace ingot::metal
