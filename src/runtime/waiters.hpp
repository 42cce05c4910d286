#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "runtime/driver.hpp"

namespace ingot::runtime {

using Fences = std::vector<std::shared_ptr<Fence>>;

inline bool has_succeeded(const std::shared_ptr<Fence>& fence) { return fence->done() && !fence->failure(); }

/// The threads with work on a default stream. They share it without knowing of each other, so the first to wait must
/// not take a failure from the rest, whose work may have been skipped. Its timeline's lock guards it.
class Waiters {
 public:
  void add_caller() {
    if (std::ranges::find(submitters_, caller()) == submitters_.end()) submitters_.push_back(caller());
  }

  bool owes_caller() const { return owed_.contains(caller()); }

  /// The caller waits for `ends`, which hold the failures of all work so far. The others will look at them in their
  /// turn. Returns those that are left for the caller from others' waits.
  Fences hand_over(const Fences& ends) {
    for (auto& [thread, fences] : owed_) std::erase_if(fences, has_succeeded);
    std::erase_if(owed_, [](const auto& entry) { return entry.second.empty(); });
    for (const std::uint64_t thread : submitters_) {
      if (thread != caller()) owed_[thread].insert(owed_[thread].end(), ends.begin(), ends.end());
    }
    dismiss();
    auto own = owed_.extract(caller());
    return own.empty() ? Fences{} : std::move(own.mapped());
  }

  /// All work so far has succeeded.
  void dismiss() { submitters_.clear(); }

 private:
  /// Unlike a std::thread::id, it is never given to a later thread.
  static std::uint64_t caller() {
    static std::atomic<std::uint64_t> threads{0};
    thread_local const std::uint64_t number = ++threads;
    return number;
  }

  std::vector<std::uint64_t> submitters_;
  std::map<std::uint64_t, Fences> owed_;
};

}  // namespace ingot::runtime
