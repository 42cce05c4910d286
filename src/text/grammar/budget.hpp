#pragma once

#include <cstddef>

#include "base/fail.hpp"

namespace ingot::grammar {

inline constexpr std::size_t max_source_bytes = std::size_t{1} << 20;
inline constexpr int max_nesting = 64;

/// While it lives, it bounds what all the grammars that its thread makes take together.
class JointBudget {
 public:
  static constexpr std::size_t max_steps = 50'000'000;

  JointBudget() { current = this; }
  ~JointBudget() { current = nullptr; }
  JointBudget(const JointBudget&) = delete;
  JointBudget& operator=(const JointBudget&) = delete;

 private:
  friend class Budget;

  void spend(std::size_t steps) {
    spent_ += steps;
    require(spent_ <= max_steps, "grammar: too complex: with those before it, it passes the limit of {} steps",
            max_steps);
  }

  static inline thread_local JointBudget* current = nullptr;
  std::size_t spent_ = 0;
};

/// Bounds the time and the memory that making one grammar takes. A step stands for about 20 ns, or 8 bytes.
class Budget {
 public:
  static constexpr std::size_t max_steps = 10'000'000;

  void spend(std::size_t steps) {
    spent_ += steps;
    if (JointBudget::current) JointBudget::current->spend(steps);
    if (spent_ <= max_steps) return;
    fail(ErrorCode::invalid_argument, "grammar: too complex: building it passes the limit of {} steps", max_steps);
  }

 private:
  std::size_t spent_ = 0;
};

}  // namespace ingot::grammar
