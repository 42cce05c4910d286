#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/timeline.hpp"

namespace ingot::runtime {

struct Reservation;

/// The memory of one buffer, and the queued work on it.
class Block {
 public:
  Block(Allocation from, std::uint64_t bytes, Reservation* within = nullptr, std::uint64_t start = 0)
      : allocation{from}, offset{start}, capacity{bytes}, reservation{within} {}

  /// Any threads may call it at once. The functions below are for a block that no Buffer holds.
  void note(const std::shared_ptr<Timeline>& timeline, Timeline::Ticket ticket) {
    const std::scoped_lock lock{mutex_};
    const auto found = std::ranges::find(uses_, timeline, &Use::timeline);
    if (found != uses_.end()) {
      found->ticket = ticket;
    } else {
      forget_finished(/*ask_driver=*/false);
      uses_.push_back({timeline, ticket});
    }
  }

  /// Whether no work is left on it, except perhaps that of `stream`.
  bool is_free_for(const Timeline* stream, bool ask_driver) {
    forget_finished(ask_driver);
    return uses_.empty() || (uses_.size() == 1 && uses_.front().timeline.get() == stream);
  }

  /// After `is_free_for`: the work that is left, if any.
  Use unfinished() const { return uses_.empty() ? Use{} : uses_.front(); }

  void wait() {
    for (const Use& use : uses_) {
      if (const auto fence = use.timeline->fence_after(use.ticket)) fence->wait();
    }
    uses_.clear();
  }

  Allocation allocation;
  std::uint64_t offset;
  std::uint64_t capacity;
  Reservation* reservation;  ///< Null if the allocation is its own.

 private:
  void forget_finished(bool ask_driver) {
    std::erase_if(uses_, [ask_driver](const Use& use) {
      return ask_driver ? use.timeline->has_reached(use.ticket) : use.timeline->is_known_to_have_reached(use.ticket);
    });
  }

  std::mutex mutex_;
  std::vector<Use> uses_;
};

}  // namespace ingot::runtime
