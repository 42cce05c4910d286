#pragma once

#include <cstddef>
#include <memory>

namespace ingot::cpu {

/// A function with a stack of its own, which runs only within `resume`.
class Fiber {
 public:
  static constexpr std::size_t stack_bytes = std::size_t{256} << 10;

  /// `body` neither returns nor throws. Throws Error (out_of_memory).
  Fiber(void (*body)(void*), void* argument);

  /// Drops the stack without unwinding it.
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Runs the body until it suspends.
  void resume();

  /// Called by the body.
  void suspend();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace ingot::cpu
