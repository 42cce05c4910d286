#pragma once

#include <cstdint>
#include <optional>

namespace ingot::engine {

/// Finds how many tokens of prompts a step may take without slowing the running replies by more than a factor. It goes
/// by the times of earlier steps, since a row's cost depends on the device, the model and the row's position.
class Pacer {
 public:
  explicit Pacer(double max_slowdown) : max_slowdown_{max_slowdown} {}

  /// For a step with so many replies, which are more than none. It is 0 when their time alone has to be measured.
  std::int64_t prompt_rows(std::int64_t replies) const;

  void record(std::int64_t replies, std::int64_t prompt_rows, double seconds);

  /// Has the time of the replies alone measured again before the next prompt.
  void forget_replies() { replies_ = 0; }

 private:
  bool knows_time_of(std::int64_t replies) const { return replies < 2 * replies_ && replies_ < 2 * replies; }

  double max_slowdown_;
  std::int64_t replies_ = 0;  ///< Of the last step that had no prompt.
  double reply_seconds_ = 0;  ///< What such a step takes.
  std::optional<double> row_seconds_;
};

}  // namespace ingot::engine
