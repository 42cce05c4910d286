#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/cpu/task.hpp"
#include "runtime/driver.hpp"

namespace ingot::cpu {

/// Tasks that run as one parallel region.
struct Recorded final : runtime::Recorded {
  std::vector<runtime::Command> commands;  ///< What the tasks refer to, if anything.
  std::vector<Task> tasks;
};

/// `command` outlives the task.
Task task_of(const runtime::Command& command);

class Fence;

/// Does its work on a thread of its own, which starts when first needed and takes part in its parallel regions.
class Queue final : public runtime::Queue {
 public:
  /// An `immediate` one works on the submitting thread whenever it has nothing to wait for. That spares two wake-ups.
  explicit Queue(bool immediate) : is_immediate_{immediate} {}
  ~Queue() override;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  void submit(const runtime::Command& command) override;
  void replay(const std::shared_ptr<const runtime::Recorded>& recorded) override;
  std::shared_ptr<runtime::Fence> record() override;
  void wait_for(const std::shared_ptr<runtime::Fence>& fence) override;
  void forget_failure() override;
  void* native() override { return nullptr; }
  bool is_clear() override;

  /// Always on the queue's thread.
  void call(std::function<void()> function);

 private:
  /// One of three things.
  struct Entry {
    std::function<void()> work;  ///< Skipped after a failure.
    std::shared_ptr<runtime::Fence> awaited;
    std::shared_ptr<Fence> signalled;
    std::uint64_t era = 0;
  };

  void enqueue(Entry entry);
  void serve();
  std::exception_ptr failure_in(std::uint64_t era) const { return era == failed_era_ ? failure_ : nullptr; }
  bool is_idle() const { return entries_.empty() && !is_working_; }

  bool is_immediate_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Entry> entries_;
  bool is_working_ = false;
  bool is_closing_ = false;
  std::uint64_t era_ = 0;  ///< Counts the calls of `forget_failure`.
  std::uint64_t failed_era_ = 0;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace ingot::cpu
