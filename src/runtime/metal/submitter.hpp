#pragma once

#include <chrono>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/metal/encoder.hpp"
#include "runtime/metal/fence.hpp"

namespace ingot::metal {

/// The command buffers of one MTLCommandQueue: an open one that gathers work, and the submitted ones. One thread
/// uses it, and any call may wait for earlier work.
///
/// Metal orders command buffers only where they share memory. So each signals an event of its own at its end, and each
/// repeats the waits that are not yet over.
class Submitter {
 public:
  /// Metal calls `on_completion`, on a thread of its own, after each command buffer.
  Submitter(Context& context, MTL::CommandQueue& queue, bool is_callers, std::function<void()> on_completion);

  void run(const runtime::Command& command);

  /// One that the caller has filled.
  void run(MTL::CommandBuffer& lent);

  void record(const std::shared_ptr<Fence>& fence);
  void wait_for(const std::shared_ptr<runtime::Fence>& fence);

  /// For the fences from here on, up to `forget_failure`.
  void add_failure(const std::exception_ptr& failure);
  void forget_failure();

  /// Finishes the fences of what has completed, and commits the open command buffer if the GPU may run out of work.
  void keep_going();

  /// Commits everything and waits for it.
  void drain();

  bool is_clear() const { return !open_ && submitted_.empty() && !failure_ && !is_callers_; }

 private:
  struct Submitted {
    Owned<MTL::CommandBuffer> buffer;
    Signal end;
    std::vector<std::shared_ptr<runtime::Fence>> follows;
    std::vector<std::function<void()>> actions;  ///< For when it has completed.
  };

  template <class Command>
  void encode(const Command& command, double threads = 0);
  void copy_on_host(const runtime::Copy& copy);
  void copy_through_staging(const runtime::Copy& copy);

  bool try_to_open();
  MTL::CommandBuffer& open();
  void commit();
  void retire_oldest();
  void after_committed_work(std::function<void()> action);
  void advance_clock(double seconds);

  Context& context_;
  MTL::CommandQueue& queue_;
  const bool is_callers_;  ///< The queue may hold work of the caller, of which nothing is known.
  const std::function<void()> on_completion_;
  Encoder encoder_;
  std::vector<std::shared_ptr<MTL::SharedEvent>> events_;  ///< Submitted command buffers take them in turn.
  std::uint64_t committed_ = 0;
  std::vector<Signal> awaited_;
  Owned<MTL::CommandBuffer> open_;
  std::vector<std::shared_ptr<runtime::Fence>> open_follows_;  ///< Of other queues, for whose signals it waits.
  int open_commands_ = 0;
  double open_threads_ = 0;
  std::deque<Submitted> submitted_;
  std::exception_ptr failure_;
  std::chrono::nanoseconds clock_{};
};

}  // namespace ingot::metal
