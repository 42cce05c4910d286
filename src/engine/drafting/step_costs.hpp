#pragma once

#include <array>
#include <cstdint>

namespace ingot::engine {

/// How long a step of replies and drafts takes, by its rows. It starts from a guess, and follows the measured times.
///
/// A time is a pace times a cost. The pace follows quickly what slows all steps alike, such as a growing context or
/// another program. The costs are kept at the powers of two, and follow slowly what differs between sizes.
class StepCosts {
 public:
  /// A row reads `share_read` of the weights, and its arithmetic takes `row_cost` of the time of reading those.
  StepCosts(double share_read, double row_cost);

  /// In a unit of its own.
  double cost(std::int64_t rows) const;

  /// 0 until a step has been recorded.
  double seconds(std::int64_t rows) const { return pace_ * cost(rows); }

  void record(std::int64_t rows, double seconds);

 private:
  std::array<double, 18> costs_{};
  double pace_ = 0;
};

}  // namespace ingot::engine
