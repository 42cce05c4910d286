#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace ingot {

/// The sizes of a tensor's axes, outermost first. Wherever an axis is named, -1 is the last.
class Shape {
 public:
  static constexpr int max_rank = 8;

  /// A scalar: no axes, one element.
  Shape() = default;

  /// Throws Error (invalid_argument) for a negative size or too many axes, and std::overflow_error if the sizes that
  /// are not zero multiply to more than 63 bits.
  explicit Shape(std::span<const std::int64_t> sizes);
  Shape(std::initializer_list<std::int64_t> sizes) : Shape{std::span{sizes.begin(), sizes.size()}} {}

  int rank() const noexcept { return rank_; }
  std::int64_t count() const noexcept { return count_; }  ///< Of elements.
  std::span<const std::int64_t> sizes() const noexcept { return std::span{sizes_}.first(static_cast<unsigned>(rank_)); }

  /// Throws Error (invalid_argument) if there is no such axis.
  std::int64_t operator[](int axis) const;

  /// This shape with one size changed.
  Shape with(int axis, std::int64_t size) const;

  friend bool operator==(const Shape&, const Shape&) = default;

 private:
  std::array<std::int64_t, max_rank> sizes_{};
  std::int64_t count_ = 1;
  int rank_ = 0;
};

/// Such as "[2, 3]".
std::string to_string(const Shape& shape);

}  // namespace ingot
