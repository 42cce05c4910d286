#include "runtime/timeline.hpp"

#include <algorithm>
#include <limits>
#include <unordered_set>

namespace ingot::runtime {

void Milestone::wait() const {
  fence->wait();
  for (const auto& earlier : upstream) {
    earlier->wait();
    if (const std::exception_ptr failure = earlier->failure()) std::rethrow_exception(failure);
  }
  if (const std::exception_ptr failure = fence->failure()) std::rethrow_exception(failure);
}

void Timeline::inherit(const Milestone& milestone) {
  std::unordered_set<std::shared_ptr<Fence>> known{upstream_.begin(), upstream_.end()};
  const auto add = [&](const std::shared_ptr<Fence>& fence) {
    if (known.insert(fence).second) upstream_.push_back(fence);
  };
  std::ranges::for_each(milestone.upstream, add);
  add(milestone.fence);

  // Fences are mostly reached in this order, and only the first failure is reported.
  upstream_.erase(upstream_.begin(), std::ranges::find_if_not(upstream_, has_succeeded));
  if (!upstream_.empty() && upstream_.front()->done() && upstream_.front()->failure()) upstream_.resize(1);
}

void Timeline::seal() { fence_after(submitted_); }

Milestone Timeline::record() {
  const std::scoped_lock lock{mutex_};
  drop_passed_marks();
  return {mark(), upstream_};
}

void Timeline::wait() {
  std::unique_lock lock{mutex_};
  if (upstream_.empty() && !waiters_.owes_caller() && catch_up()) {
    waiters_.dismiss();
    return;
  }
  Fences ends = std::exchange(upstream_, {});
  ends.push_back(queue_->record());
  Milestone end{ends.back(), waiters_.hand_over(ends)};
  end.upstream.insert(end.upstream.end(), ends.begin(), ends.end());
  const Ticket ticket = submitted_;
  queue_->forget_failure();
  lock.unlock();
  end.fence->wait();
  advance(ticket);
  end.wait();
}

void Timeline::close() noexcept {
  try {
    wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): nobody is left to hear of a failure
  }
  const std::scoped_lock lock{mutex_};
  advance(std::numeric_limits<Ticket>::max());
  marks_.clear();
  queue_.reset();
}

bool Timeline::has_reached(Ticket ticket) {
  if (is_known_to_have_reached(ticket)) return true;
  const std::unique_lock lock{mutex_, std::try_to_lock};
  return lock && !fence_after(ticket);
}

std::shared_ptr<Fence> Timeline::fence_after(Ticket ticket) {
  if (is_known_to_have_reached(ticket)) return nullptr;
  const std::scoped_lock lock{mutex_};
  drop_passed_marks();
  if (is_known_to_have_reached(ticket) || catch_up()) return nullptr;
  const auto earliest = std::ranges::lower_bound(marks_, ticket, {}, &Mark::ticket);
  return earliest == marks_.end() ? mark() : earliest->fence;
}

bool Timeline::catch_up() {
  if (!queue_->is_clear()) return false;
  advance(submitted_);
  return true;
}

void Timeline::advance(Ticket ticket) {
  Ticket known = reached_;
  while (known < ticket && !reached_.compare_exchange_weak(known, ticket)) {
  }
}

void Timeline::drop_passed_marks() {
  for (; !marks_.empty() && marks_.front().fence->done(); marks_.pop_front()) advance(marks_.front().ticket);
}

const std::shared_ptr<Fence>& Timeline::mark() { return marks_.emplace_back(Mark{submitted_, queue_->record()}).fence; }

}  // namespace ingot::runtime
