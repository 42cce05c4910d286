#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

namespace ingot {

/// How far a long call has come. `stage` is valid during the callback only.
struct Progress {
  /// "download", "load" and "data" count bytes; "prompt", "generate", "sample" and "check" count tokens; "train" and
  /// "weigh" count steps; "round" counts weights.
  std::string_view stage{};
  std::uint64_t done = 0;
  std::uint64_t total = 0;  ///< 0 if unknown.
};

/// Something that the user should know, though the call goes on. `message` is valid during the callback only.
struct Warning {
  std::string_view message{};
};

/// Sets where the warnings go that belong to no call with a Monitor, such as a GPU that failed its check. They may come
/// on any thread. By default they are dropped.
void set_warning_handler(std::function<void(const Warning&)> handler);

/// A flag that stops the long calls that watch it. Any thread, or a signal handler, may set it.
class Cancellation {
 public:
  void cancel() noexcept { cancelled_.store(true); }
  void reset() noexcept { cancelled_.store(false); }  ///< For the next call.
  bool cancelled() const noexcept { return cancelled_.load(); }

 private:
  std::atomic<bool> cancelled_{false};
};

/// Watches a long call. Callbacks run on the calling thread. When the call is cancelled, or a callback throws, the
/// exception reaches the caller and every object stays valid.
struct Monitor {
  std::function<void(const Progress&)> on_progress{};
  std::function<void(const Warning&)> on_warning{};
  const Cancellation* cancellation = nullptr;  ///< Must outlive the call.

  /// Calls `on_progress`, then throws Error (cancelled) if the cancellation is set.
  void report(const Progress& progress) const;
  /// Calls `on_warning`.
  void warn(std::string_view message) const;
};

}  // namespace ingot
