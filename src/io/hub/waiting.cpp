#include "io/hub/waiting.hpp"

#include <thread>

#include "base/fail.hpp"

namespace ingot::hub {
namespace {

// A Cancellation may be set by a signal handler, so it cannot wake a sleeper and has to be polled.
constexpr std::chrono::milliseconds poll_interval{50};

}  // namespace

void check_cancellation(const Monitor& monitor) {
  if (monitor.cancellation && monitor.cancellation->cancelled()) fail(ErrorCode::cancelled, "download: cancelled");
}

void wait_for(std::chrono::milliseconds duration, const Monitor& monitor) {
  for (; duration.count() > 0; duration -= poll_interval) {
    check_cancellation(monitor);
    std::this_thread::sleep_for(poll_interval);
  }
}

std::unique_ptr<CacheFile> wait_for_lock(const std::filesystem::path& path, std::string_view file,
                                         const Monitor& monitor) {
  for (bool warned = false;; warned = true) {
    if (auto lock = std::make_unique<CacheFile>(path); lock->try_lock()) return lock;
    if (!warned) monitor.warn(fmt::format("{}: waiting for another download, which holds {}", file, path.string()));
    wait_for(poll_interval, monitor);
  }
}

}  // namespace ingot::hub
