#pragma once

#include <array>
#include <ingot/ops.hpp>

#include "conformance/check.hpp"
#include "conformance/ops/arrays.hpp"
#include "conformance/threads.hpp"

// Groups with "Kernel" in their names depend on the CPU's instruction set, so the tests run them on each path.
namespace ingot::conformance {

inline constexpr const char* area = "ops";

struct OpFixture {
  RandomTensors random;
};

inline void expect_close(const Tensor& result, const Expected& expected, Place place = Place::current()) {
  const std::string difference = first_difference(result, expected);
  if (!difference.empty()) report_failure(difference, place);
}

inline void expect_exactly(const Tensor& result, const Array& expected, Place place = Place::current()) {
  expect_close(result, {expected, 0}, place);
}

/// On the CPU, calls `body` with pools that leave work whole, cut it evenly and cut it unevenly; elsewhere, once.
inline void for_each_thread_count(const std::function<void()>& body) {
  if (device() != Device::cpu()) {
    body();
    return;
  }
  for (const int count : {1, 2, 5}) {
    const Note note{fmt::format("{} threads", count)};
    const CpuThreads threads{count};
    body();
  }
}

}  // namespace ingot::conformance
