#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <ingot/error.hpp>
#include <ingot/monitor.hpp>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "module.hpp"

// No thread of Ingot's ever takes the GIL, so none can wait for a Python thread that waits for it.
namespace ingot::python {

/// How long Python may have to wait before it sees Ctrl-C.
inline constexpr std::chrono::milliseconds signal_interval{50};

void prepare_calls();

/// A message may quote a file's name, or its bytes, which need not be UTF-8.
nb::str message_of(std::string_view text);

nb::object exception_of(const Error& error);

/// Passes those that Ingot has given since the last call on to Python's `warnings`.
void issue_warnings();

/// Whether this process is a fork of one that had used Ingot, and so lacks its threads.
bool is_orphaned();

/// Releases the GIL for a call of Ingot. Throws Error (unsupported) in an orphaned process, where the call would hang.
class Unlocked {
 public:
  Unlocked();
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  PyThreadState* thread_;
};

/// Python exits without unwinding its daemon threads. What they have started is stopped then, before Ingot's static
/// objects go.
class StopAtExit {
 public:
  explicit StopAtExit(std::function<void()> stop);
  ~StopAtExit();
  StopAtExit(const StopAtExit&) = delete;
  StopAtExit& operator=(const StopAtExit&) = delete;
};

inline constexpr nb::call_guard<Unlocked> unlocked{};

/// Runs on a thread of its own, while the calling one hears of its progress and looks for signals. If Python raises
/// an exception, the call is cancelled, and that is raised once the call has ended, unless it ends with a failure of
/// its own.
class LongCall {
 public:
  /// `on_progress` takes a stage, what is done, and the total.
  explicit LongCall(nb::callable on_progress) : on_progress_{std::move(on_progress)} {}

  Monitor monitor();

  /// For the call's own thread: waits while the calling one does this with the GIL, unless the call is cancelled.
  void call_back(std::function<void()> action);

  template <class Work>
  auto run(const Work& work) {
    std::optional<decltype(work())> result;
    wait_for([&] { result.emplace(work()); });
    return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access): or else it has thrown
  }

  void wait_for(const std::function<void()>& work);

 private:
  struct Stage {
    std::string name;
    std::uint64_t done = 0;
    std::uint64_t total = 0;
  };

  void change(const std::function<void()>& update);
  void deliver();

  nb::callable on_progress_;
  Cancellation cancellation_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Stage> stages_;  ///< The latest progress of each.
  std::function<void()> action_;
  bool has_ended_ = false;
};

}  // namespace ingot::python
