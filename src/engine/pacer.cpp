#include "engine/pacer.hpp"

#include <algorithm>

namespace ingot::engine {
namespace {

/// A prompt always advances, and so few rows cost little more than one.
constexpr double least_rows = 4;
constexpr double first_rows = 8;
constexpr double most_rows = 1e6;

}  // namespace

std::int64_t Pacer::prompt_rows(std::int64_t replies) const {
  if (!knows_time_of(replies)) return 0;
  const double rows = row_seconds_ ? (max_slowdown_ - 1) * reply_seconds_ / *row_seconds_ : first_rows;
  return static_cast<std::int64_t>(std::clamp(rows, least_rows, most_rows));
}

// Each estimate moves only slowly in the direction that allows more rows, so one odd step causes no long pause.
void Pacer::record(std::int64_t replies, std::int64_t prompt_rows, double seconds) {
  if (replies == 0) return;
  seconds = std::max(seconds, 1e-9);
  if (prompt_rows == 0) {
    reply_seconds_ = knows_time_of(replies) ? std::min(seconds, 1.1 * reply_seconds_) : seconds;
    replies_ = replies;
  } else if (2 * prompt_rows >= this->prompt_rows(replies)) {
    const double least = row_seconds_.value_or((max_slowdown_ - 1) * reply_seconds_ / first_rows) / 1.5;
    row_seconds_ = std::max(least, (seconds - reply_seconds_) / static_cast<double>(prompt_rows));
  }
}

}  // namespace ingot::engine
