#include <ingot/monitor.hpp>

#include "runtime/fail.hpp"

namespace ingot {

void Monitor::report(const Progress& progress) const {
  if (on_progress) on_progress(progress);
  if (cancellation && cancellation->cancelled()) fail(ErrorCode::cancelled, "{}: cancelled", progress.stage);
}

void Monitor::warn(std::string_view message) const {
  if (on_warning) on_warning({message});
}

}  // namespace ingot
