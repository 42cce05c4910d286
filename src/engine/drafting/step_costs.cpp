#include "engine/drafting/step_costs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ingot::engine {
namespace {

constexpr double pace_gain = 0.3;
constexpr double cost_gain = 0.15;

/// One step counts as no more than this much slower than expected, since it may have waited for memory or a core.
constexpr double most_surprise = 1.4;

/// Between two powers of two.
struct Place {
  explicit Place(std::int64_t rows)
      : below{static_cast<std::size_t>(std::bit_width(static_cast<std::uint64_t>(rows)) - 1)},
        share_above{std::ldexp(static_cast<double>(rows), -static_cast<int>(below)) - 1} {}

  std::size_t below;
  double share_above;
};

}  // namespace

// Rows that choose their experts at random read 1 - (1 - share)^rows of them.
StepCosts::StepCosts(double share_read, double row_cost) {
  double rows = 1;
  for (double& cost : costs_) {
    cost = std::hypot((1 - std::pow(1 - share_read, rows)) / share_read, row_cost * rows) + row_cost * rows / 4;
    rows *= 2;
  }
}

double StepCosts::cost(std::int64_t rows) const {
  const Place place{rows};
  return std::lerp(costs_[place.below], costs_[place.below + 1], place.share_above);
}

void StepCosts::record(std::int64_t rows, double seconds) {
  seconds = std::max(seconds, 1e-9);
  if (pace_ == 0) pace_ = seconds / cost(rows);
  pace_ = std::min(pace_, most_surprise * seconds / cost(rows));  // It may have come from a slow step.
  const double surprise = std::min(seconds / this->seconds(rows), most_surprise);
  pace_ *= std::pow(surprise, pace_gain);
  const Place place{rows};
  costs_[place.below] *= std::pow(surprise, cost_gain * (1 - place.share_above));
  costs_[place.below + 1] *= std::pow(surprise, cost_gain * place.share_above);
  for (std::size_t i = place.below + 1; i < costs_.size(); ++i) costs_[i] = std::max(costs_[i], costs_[i - 1]);
}

}  // namespace ingot::engine
