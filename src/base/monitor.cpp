#include <ingot/monitor.hpp>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/warn.hpp"

namespace ingot {
namespace {

/// Replaces the process's handler unless `next` is null, and returns the one before.
std::function<void(const Warning&)> exchange_handler(std::function<void(const Warning&)>* next) {
  static std::mutex mutex;
  static std::function<void(const Warning&)> handler;
  const std::scoped_lock lock{mutex};
  return next ? std::exchange(handler, std::move(*next)) : handler;
}

}  // namespace

void set_warning_handler(std::function<void(const Warning&)> handler) { exchange_handler(&handler); }

void warn(std::string_view message) { Monitor{.on_warning = exchange_handler(nullptr)}.warn(message); }

void Monitor::report(const Progress& progress) const {
  if (on_progress) on_progress(progress);
  if (cancellation && cancellation->cancelled()) fail(ErrorCode::cancelled, "{}: cancelled", progress.stage);
}

void Monitor::warn(std::string_view message) const {
  if (on_warning) on_warning({message});
}

}  // namespace ingot
