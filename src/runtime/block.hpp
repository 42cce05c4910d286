#pragma once

#include <algorithm>
#include <atomic>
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

  /// Any threads may call it at once, each within its timeline's `submit`. The functions below are for a block that no
  /// Buffer holds.
  void note(const std::shared_ptr<Timeline>& timeline, Timeline::Ticket ticket) {
    if (first_timeline_.load(std::memory_order_acquire) == timeline.get()) {
      first_.ticket = ticket;
      return;
    }
    const std::scoped_lock lock{mutex_};
    if (!first_.timeline) {
      std::erase_if(others_, [&](const Use& use) { return use.timeline == timeline; });
      first_ = {timeline, ticket};
      first_timeline_.store(timeline.get(), std::memory_order_release);
      return;
    }
    std::erase_if(others_, [&](const Use& use) { return use.timeline == timeline || is_finished(use, false); });
    others_.push_back({timeline, ticket});
  }

  /// Whether no work is left on it, except perhaps that of `stream`.
  bool is_free_for(const Timeline* stream, bool ask_driver) {
    if (first_.timeline && is_finished(first_, ask_driver)) forget_first();
    std::erase_if(others_, [=](const Use& use) { return is_finished(use, ask_driver); });
    const auto is_own = [stream](const Use& use) { return !use.timeline || use.timeline.get() == stream; };
    return is_own(first_) && std::ranges::all_of(others_, is_own);
  }

  /// After `is_free_for`: the work that is left, if any.
  Use unfinished() const { return others_.empty() ? first_ : others_.front(); }

  void wait() noexcept {
    const auto wait_for = [](const Use& use) {
      try {
        if (const auto fence = use.timeline->fence_after(use.ticket)) fence->wait();
      } catch (...) {  // NOLINT(bugprone-empty-catch): a device that takes no fence runs no work either
      }
    };
    if (first_.timeline) wait_for(first_);
    std::ranges::for_each(others_, wait_for);
    forget_first();
    others_.clear();
  }

  Allocation allocation;
  std::uint64_t offset;
  std::uint64_t capacity;
  Reservation* reservation;  ///< Null if the allocation is its own.

 private:
  static bool is_finished(const Use& use, bool ask_driver) {
    return ask_driver ? use.timeline->has_reached(use.ticket) : use.timeline->is_known_to_have_reached(use.ticket);
  }

  void forget_first() {
    first_ = {};
    first_timeline_.store(nullptr, std::memory_order_relaxed);
  }

  // Most blocks serve one stream. That one's own lock guards its ticket, so its launches take no lock here.
  std::atomic<const Timeline*> first_timeline_{nullptr};
  Use first_;
  std::mutex mutex_;
  std::vector<Use> others_;
};

}  // namespace ingot::runtime
