#pragma once

#include <cstdint>

// A program that uses these links the library `allocation_counter`.
namespace ingot::test {

/// The heap allocations that all threads have made so far. Every Buffer makes at least one.
std::uint64_t allocation_count();

template <class Action>
std::uint64_t allocations_during(const Action& action) {
  const std::uint64_t before = allocation_count();
  action();
  return allocation_count() - before;
}

}  // namespace ingot::test
