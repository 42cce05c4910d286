#pragma once

#include <array>
#include <cstdint>
#include <ingot/engine.hpp>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "server/usage.hpp"

namespace ingot::server {

/// What /metrics reports. Any thread may use it.
class Metrics {
 public:
  /// The route must be one of a few, and outlive this.
  void count_response(std::string_view route, int status);
  void count_abandoned();
  void count_reply(const Usage& usage);

  /// In Prometheus's text format.
  std::string text(const EngineStatistics& engine) const;

 private:
  class Histogram {
   public:
    void add(double seconds);
    std::string text(std::string_view name, std::string_view help) const;

   private:
    static constexpr std::array bounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,   0.25, 0.5,
                                       1.0,   2.5,    5.0,   10.0, 25.0,  50.0, 100.0, 250.0};

    std::array<std::int64_t, bounds.size()> counts_{};  ///< Of the values up to each bound.
    std::int64_t count_ = 0;
    double sum_ = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, int>, std::int64_t> responses_;
  std::int64_t abandoned_ = 0;
  Histogram first_token_;
  Histogram per_token_;
  Histogram duration_;
};

}  // namespace ingot::server
