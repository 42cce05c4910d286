#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "runtime/cpu/task.hpp"

namespace ingot::cpu {

/// The threads of the CPU device. The caller of `run` is one of them.
///
/// A task is done when its pieces are, not when every thread has arrived: each worker is dealt a run of neighbouring
/// pieces, and takes the others' when it has none left. So a thread that is asleep, descheduled or on a slower core
/// holds nobody up. Whoever finishes a task starts the next, and runs it alone if it has one piece.
class Workers {
 public:
  explicit Workers(int threads);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// The pool behind every stream of the CPU device.
  static Workers& shared();

  int size() const { return size_; }
  void resize(int threads);

  /// One parallel region; callers take turns. If a piece throws, later tasks are dropped and the exception is rethrown.
  void run(std::span<const Task> tasks);

  std::uint64_t regions_run() const { return regions_; }
  int sleeping() const { return sleepers_; }

 private:
  /// Twice a cache line, since processors fetch lines in pairs.
  static constexpr std::size_t separation = 128;

  struct alignas(separation) Scratch {
    Scratch() {}  // NOLINT(modernize-use-equals-default): the default would touch every page
    std::array<std::byte, scratch_bytes> bytes;
  };

  /// A worker's unclaimed pieces, which are the last `remaining` before `end`.
  struct alignas(separation) Lane {
    std::atomic<int> remaining{0};
    int end = 0;
    std::unique_ptr<Scratch> scratch = std::make_unique<Scratch>();
    alignas(separation) std::span<const std::byte> upcoming;  ///< What its worker has yet to fetch while it waits.
  };

  void start(int threads);
  void stop();
  void serve(int worker, const std::atomic<bool>& finished);
  void wait_for_work(int worker, const std::atomic<bool>& finished);
  void look_ahead(int worker);
  int run_lane(Lane& lane, int worker);
  void run_piece(int index, int worker) noexcept;
  void advance(int worker);
  void wake_sleepers();

  std::mutex turn_;
  std::atomic<int> size_{0};
  std::atomic<std::uint64_t> regions_{0};
  std::vector<Lane> lanes_;
  std::vector<std::thread> threads_;
  std::atomic<bool> stopping_{false};

  // Written only by the worker that is between two tasks, and published through the lanes.
  std::span<const Task> tasks_;  ///< The first is under way.
  std::exception_ptr error_;

  alignas(separation) std::atomic<int> unfinished_{0};
  alignas(separation) std::atomic<bool> region_done_{false};

  alignas(separation) std::atomic<int> sleepers_{0};
  std::mutex sleep_;  ///< Also guards `error_` while a task is under way.
  std::condition_variable wake_;
};

}  // namespace ingot::cpu
