#include "runtime/opencl/fence.hpp"

#include <condition_variable>
#include <map>
#include <thread>
#include <utility>
#include <vector>

#include "base/fail.hpp"

namespace ingot::opencl {
namespace {

constexpr int max_refused_waits = 1000;

/// Above CL_COMPLETE while the work goes on, and below it if the work or the query has failed.
cl_int status_of(cl_event event) {
  cl_int status = CL_COMPLETE;
  const cl_int error = cl.event_info(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return error == CL_SUCCESS ? status : error;
}

/// Runs the actions of fences on a thread of its own. They cannot run in the driver's callback, where PoCL holds locks
/// that other OpenCL calls take. For the same reason nothing here calls OpenCL, or drops a fence, under `mutex_`.
class Notifier {
 public:
  static Notifier& instance() {
    static auto* const notifier = new Notifier;  // Never destroyed, since a driver may call back at any time.
    return *notifier;
  }

  void add(const std::shared_ptr<Fence>& fence, std::function<void()> action) {
    std::unique_lock lock{mutex_};
    const std::uintptr_t ticket = next_ticket_++;
    waiters_.emplace(ticket, Waiter{fence, std::move(action)});
    lock.unlock();
    changed_.notify_one();
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a callback that comes late must not point at anything.
    cl.set_event_callback(fence->marker(), CL_COMPLETE, &on_complete, reinterpret_cast<void*>(ticket));
  }

 private:
  struct Waiter {
    std::shared_ptr<Fence> fence;
    std::function<void()> action;
  };

  /// Finds the fences whose callback does not come: PoCL has none for an event that fails.
  static constexpr std::chrono::milliseconds poll_interval{50};

  Notifier() {
    std::thread{[this] { serve(); }}.detach();
  }

  static void CL_CALLBACK on_complete(cl_event /*event*/, cl_int /*status*/, void* ticket) {
    Notifier& self = instance();
    {
      const std::scoped_lock lock{self.mutex_};
      self.called_back_.push_back(reinterpret_cast<std::uintptr_t>(ticket));
    }
    self.changed_.notify_one();
  }

  /// Waits until some tickets are worth a look.
  std::vector<std::uintptr_t> next_tickets() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return !waiters_.empty(); });
    changed_.wait_until(lock, next_poll_, [&] { return !called_back_.empty(); });
    if (const auto now = std::chrono::steady_clock::now(); now >= next_poll_) {
      for (const auto& [ticket, waiter] : waiters_) called_back_.push_back(ticket);
      next_poll_ = now + poll_interval;
    }
    return std::exchange(called_back_, {});
  }

  void run_if_done(std::uintptr_t ticket) {
    std::unique_lock lock{mutex_};
    const auto found = waiters_.find(ticket);
    if (found == waiters_.end()) return;
    lock.unlock();
    if (!found->second.fence->done()) return;
    lock.lock();
    const auto node = waiters_.extract(found);
    lock.unlock();
    node.mapped().action();
  }

  [[noreturn]] void serve() {
    while (true) {
      for (const std::uintptr_t ticket : next_tickets()) run_if_done(ticket);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::uintptr_t, Waiter> waiters_;  ///< Only the thread removes any.
  std::vector<std::uintptr_t> called_back_;
  std::uintptr_t next_ticket_ = 0;
  std::chrono::steady_clock::time_point next_poll_;
};

}  // namespace

std::uint64_t History::add(SharedEvent marker) {
  const std::scoped_lock lock{mutex_};
  read_finished();
  if (marker) unread_.push_back(std::move(marker));
  return first_unread_ + unread_.size();
}

std::exception_ptr History::failure_before(std::uint64_t position) {
  const std::scoped_lock lock{mutex_};
  if (first_unread_ < position) read_finished();
  return failed_at_ <= position ? failure_ : nullptr;
}

void History::fail_before(std::uint64_t position, cl_int status) {
  const std::scoped_lock lock{mutex_};
  read_finished();
  if (failure_) return;
  failure_ = std::make_exception_ptr(error_of(status, context_.id, "queued work"));
  failed_at_ = position;
}

void History::read_finished() {
  while (!unread_.empty()) {
    const cl_int status = status_of(unread_.front().get());
    if (status > CL_COMPLETE) return;
    if (status < CL_COMPLETE) failed_.push_back(unread_.front());
    unread_.pop_front();
    ++first_unread_;
    if (status < CL_COMPLETE && !failure_) {
      failure_ = std::make_exception_ptr(error_of(status, context_.id, "queued work"));
      failed_at_ = first_unread_;
    }
  }
}

Fence::Fence(const Context& context, SharedEvent marker, std::shared_ptr<History> history, std::exception_ptr refusal,
             bool follows_callers_work)
    : context_{context},
      marker_{std::move(marker)},
      history_{std::move(history)},
      position_{history_->add(marker_)},
      refusal_{std::move(refusal)},
      follows_callers_work_{follows_callers_work},
      done_{!marker_} {}

bool Fence::done() {
  if (!done_ && status_of(marker()) <= CL_COMPLETE) done_ = true;
  return done_;
}

void Fence::wait() {
  cl_event event = marker();
  for (int refusals = 0; !done();) {
    const cl_int status = cl.wait_for_events(1, &event);
    if (status == CL_SUCCESS) continue;
    // Some drivers tell of a fault only here. The work may still be running, so the device is given up only in the end.
    history_->fail_before(position_, status);
    if (++refusals == max_refused_waits) done_ = true;
    if (!done()) std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
}

void Fence::when_done(std::function<void()> action) {
  done() ? action() : Notifier::instance().add(shared_from_this(), std::move(action));
}

std::exception_ptr Fence::failure() {
  const std::exception_ptr of_device = history_->failure_before(position_);
  return of_device ? of_device : refusal_;
}

std::chrono::nanoseconds Fence::time() {
  if (!marker_ || status_of(marker()) != CL_COMPLETE) return {};
  cl_ulong time = 0;
  if (cl.profiling_info(marker(), CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr) != CL_SUCCESS) {
    fail(ErrorCode::unsupported, "{}: a wrapped queue has times only with CL_QUEUE_PROFILING_ENABLE", context_.id);
  }
  return std::chrono::nanoseconds{time};
}

}  // namespace ingot::opencl
