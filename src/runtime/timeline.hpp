#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/waiters.hpp"

namespace ingot::runtime {

/// A fence, and those of other queues whose failures count as its own.
struct Milestone {
  std::shared_ptr<Fence> fence;
  Fences upstream;

  /// Throws the first failure.
  void wait() const;
};

/// A queue whose submissions are numbered, so that memory can remember its last use as a number. A fence is recorded
/// only when someone asks whether a number has been reached; a launch pays for none.
class Timeline {
 public:
  using Ticket = std::uint64_t;

  Timeline(std::unique_ptr<Queue> queue, bool is_default) : queue_{std::move(queue)}, is_default_{is_default} {}

  /// Calls `work(queue)` with no other thread submitting, then, even if that throws, `note(ticket)` unless the work is
  /// already done.
  template <class Work, class Note>
  void submit(const Work& work, const Note& note) {
    const std::scoped_lock lock{mutex_};
    const auto number = [&] {
      ++submitted_;
      const bool is_done = catch_up();
      if (!is_done) note(submitted_);
      if (is_default_ && (!is_done || !upstream_.empty())) waiters_.add_caller();
    };
    try {
      work(*queue_);
    } catch (...) {
      number();
      throw;
    }
    number();
  }

  /// Within `submit`: the failure of `milestone` is also this timeline's.
  void inherit(const Milestone& milestone);

  /// Within `submit`, before work that may wait for the host: gives the earlier work a fence, so that nobody who needs
  /// only that has to wait for what follows.
  void seal();

  Milestone record();

  /// Waits for all work, and throws its failure, which is then forgotten.
  void wait();

  /// Waits for all work and gives up the queue. Every ticket has then been reached.
  void close() noexcept;

  bool is_known_to_have_reached(Ticket ticket) const { return reached_ >= ticket; }

  /// Asks the driver, but never waits: it gives false while another thread submits.
  bool has_reached(Ticket ticket);

  /// Null if the ticket has been reached.
  std::shared_ptr<Fence> fence_after(Ticket ticket);

 private:
  struct Mark {
    Ticket ticket;
    std::shared_ptr<Fence> fence;
  };

  bool catch_up();
  void advance(Ticket ticket);
  void drop_passed_marks();
  const std::shared_ptr<Fence>& mark();

  std::recursive_mutex mutex_;  ///< Users' code runs under it, in Stream::native, and may allocate.
  std::unique_ptr<Queue> queue_;
  Ticket submitted_ = 0;
  std::atomic<Ticket> reached_{0};
  std::deque<Mark> marks_;
  Fences upstream_;
  bool is_default_;
  Waiters waiters_;
};

/// The last work of one timeline on some memory.
struct Use {
  std::shared_ptr<Timeline> timeline;
  Timeline::Ticket ticket = 0;
};

}  // namespace ingot::runtime
