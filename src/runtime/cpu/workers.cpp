#include "runtime/cpu/workers.hpp"

#include <algorithm>
#include <chrono>
#include <ingot/bytes.hpp>
#include <ingot/device.hpp>
#include <system_error>
#include <utility>

#include "base/fail.hpp"

namespace ingot {
namespace cpu {
namespace {

// A waiting worker spins through the usual gap between two tasks, then yields its core to whichever thread has work,
// and sleeps once the gap is longer than the host takes between two tokens.
constexpr int spins_before_yielding = 200;
constexpr std::chrono::microseconds yield_before_sleeping{1000};

// Before that it fetches weights, as many as any second-level cache holds.
constexpr std::size_t most_tasks_ahead = 8;
constexpr std::size_t most_bytes_ahead = 256 << 10;
constexpr std::size_t bytes_between_looks = 1024;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

Workers::Workers(int threads) { start(threads); }

Workers::~Workers() { stop(); }

Workers& Workers::shared() {
  // Never destroyed, since other threads and static objects may still submit while the process exits.
  static auto* const workers = new Workers{Device::cpu().capabilities().compute_units};
  return *workers;
}

void Workers::resize(int threads) {
  const std::scoped_lock turn{turn_};
  if (threads == size_) return;
  stop();
  start(threads);
}

void Workers::start(int threads) {
  lanes_ = std::vector<Lane>(threads);
  size_ = threads;
  stopping_ = false;
  try {
    for (int worker = 1; worker < threads; ++worker) threads_.emplace_back([=, this] { serve(worker, stopping_); });
  } catch (const std::system_error&) {
    // The system allows no more threads. Those that exist take the other lanes' pieces.
    size_ = static_cast<int>(threads_.size()) + 1;
  }
}

void Workers::stop() {
  stopping_ = true;
  wake_sleepers();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void Workers::run(std::span<const Task> tasks) {
  const std::scoped_lock turn{turn_};
  ++regions_;
  tasks_ = tasks;
  region_done_ = false;
  advance(0);
  serve(0, region_done_);
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void Workers::serve(int worker, const std::atomic<bool>& finished) {
  while (!finished) {
    int done = 0;
    for (std::size_t i = 0; i < lanes_.size(); ++i) done += run_lane(lanes_[(worker + i) % lanes_.size()], worker);
    if (done > 0) look_ahead(worker);
    if (done > 0 && unfinished_.fetch_sub(done) == done) {
      tasks_ = tasks_.subspan(1);
      advance(worker);
    } else {
      wait_for_work(worker, finished);
    }
  }
}

// The tasks between two products read next to nothing, so memory would stand idle through them.
void Workers::look_ahead(int worker) {
  const std::span later = tasks_.subspan(1, std::min(tasks_.size() - 1, most_tasks_ahead));
  const auto task = std::ranges::find_if(later, [](const Task& own) { return own.first_stream != nullptr; });
  if (task == later.end()) return;
  const Interval dealt = share(task->pieces, worker, std::ssize(lanes_));
  if (dealt.size() == 0) return;
  std::span stream = task->first_stream(static_cast<int>(dealt.begin));
  stream = stream.first(std::min(stream.size(), most_bytes_ahead));
  std::span<const std::byte>& upcoming = lanes_[worker].upcoming;
  if (upcoming.data() + upcoming.size() != stream.data() + stream.size()) upcoming = stream;
}

// A claimed piece keeps its task from ending, so the task and the lane are read only after a claim.
int Workers::run_lane(Lane& lane, int worker) {
  int done = 0;
  for (int remaining = lane.remaining; remaining > 0;) {
    if (!lane.remaining.compare_exchange_weak(remaining, remaining - 1)) continue;
    run_piece(lane.end - remaining, worker);
    ++done;
    remaining = lane.remaining;
  }
  return done;
}

void Workers::run_piece(int index, int worker) noexcept {
  const Task& task = tasks_.front();
  try {
    task.run({index, task.pieces, lanes_[worker].scratch->bytes.data()});
  } catch (...) {
    const std::scoped_lock lock{sleep_};
    if (!error_) error_ = std::current_exception();
  }
}

void Workers::advance(int worker) {
  const int lanes = static_cast<int>(lanes_.size());
  for (; !tasks_.empty() && !error_; tasks_ = tasks_.subspan(1)) {
    const int pieces = tasks_.front().pieces;
    if (pieces > 1 && lanes > 1) {
      unfinished_ = pieces;
      for (int i = 0; i < lanes; ++i) {
        const Interval dealt = share(pieces, i, lanes);
        if (dealt.size() == 0) continue;
        lanes_[i].end = static_cast<int>(dealt.end);
        lanes_[i].remaining = static_cast<int>(dealt.size());
      }
      wake_sleepers();
      return;
    }
    for (int index = 0; index < pieces; ++index) run_piece(index, worker);
  }
  region_done_ = true;
  if (worker != 0) wake_sleepers();
}

void Workers::wait_for_work(int worker, const std::atomic<bool>& finished) {
  const auto ready = [&] { return lanes_[worker].remaining > 0 || finished; };
  for (std::span<const std::byte>& rest = lanes_[worker].upcoming; !rest.empty() && !ready();) {
    const std::size_t bytes = std::min(rest.size(), bytes_between_looks);
    for (std::size_t i = 0; i < bytes; i += cpu_simd_alignment) __builtin_prefetch(&rest[i], /*rw=*/0, /*locality=*/2);
    rest = rest.subspan(bytes);
  }
  for (int spin = 0; spin < spins_before_yielding; ++spin) {
    if (ready()) return;
    relax();
  }
  const auto bedtime = std::chrono::steady_clock::now() + yield_before_sleeping;
  while (std::chrono::steady_clock::now() < bedtime) {
    if (ready()) return;
    std::this_thread::yield();
  }
  std::unique_lock lock{sleep_};
  ++sleepers_;
  wake_.wait(lock, ready);
  --sleepers_;
}

void Workers::wake_sleepers() {
  if (sleepers_ == 0) return;
  {
    const std::scoped_lock lock{sleep_};
  }  // A worker that has counted itself is now either waiting or awake.
  wake_.notify_all();
}

}  // namespace cpu

int cpu_threads() { return cpu::Workers::shared().size(); }

void set_cpu_threads(int threads) {
  constexpr int max_threads = 1024;
  require(threads >= 0 && threads <= max_threads, "set_cpu_threads: {} is not between 0 and {}", threads, max_threads);
  cpu::Workers::shared().resize(threads > 0 ? threads : Device::cpu().capabilities().compute_units);
}

}  // namespace ingot
