#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

// A template is a program from a stranger, so all that it can use is bounded.
namespace ingot::chat {

inline constexpr std::size_t max_source_bytes = std::size_t{256} << 10;
inline constexpr int max_syntax_depth = 64;        ///< Of blocks and brackets.
inline constexpr int max_expression_height = 200;  ///< A chain such as a + b + c grows by one with each operator.
inline constexpr int max_evaluation_depth = 256;   ///< Through all macros. It fits the 512 KiB of a thread on macOS.
inline constexpr int max_value_depth = 100;        ///< Bounds printing, comparing and destroying, which recurse.
inline constexpr std::int64_t max_range_size = 100'000;  ///< As in Jinja's sandbox.

/// The work and memory that its thread may use while it lives. Going over throws Error (bad_file). It is found through
/// the thread, so that no way to build a value can forget to pay.
class Budget {
 public:
  Budget(std::size_t input_bytes, std::size_t items);  ///< The items are the messages and tools.
  ~Budget();
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

  /// A step is about the work of evaluating one name or operator.
  static void spend(std::size_t steps = 1) { spend_on_copy(steps * copied_bytes_per_step); }
  static void spend_on_scan(std::size_t bytes) { spend_on_copy(bytes * (copied_bytes_per_step / 16)); }
  static void spend_on_copy(std::size_t bytes);

 private:
  friend class Charge;
  static constexpr std::size_t copied_bytes_per_step = 128;

  std::size_t max_steps_;
  std::size_t max_bytes_;
  std::size_t copied_bytes_ = 0;
  std::size_t held_bytes_ = 0;
};

/// Memory that counts against the thread's budget, if it has one, while this lives.
class Charge {
 public:
  Charge() = default;
  Charge(const Charge& other) { add(other.bytes_); }
  Charge(Charge&& other) noexcept : bytes_{std::exchange(other.bytes_, 0)} {}
  Charge& operator=(Charge other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Charge();

  /// Call it before allocating. It also pays for writing the bytes.
  void add(std::size_t bytes);

 private:
  std::size_t bytes_ = 0;
};

/// One level of a recursion. Throws Error (bad_file) past `limit` levels.
class Nesting {
 public:
  Nesting(int& depth, int limit) : depth_{depth} {
    check(depth + 1, limit);
    ++depth_;
  }
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

  static void check(int depth, int limit);

 private:
  int& depth_;
};

}  // namespace ingot::chat
