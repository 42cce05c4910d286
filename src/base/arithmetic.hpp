#pragma once

#include <concepts>
#include <type_traits>

namespace ingot {

/// For non-negative `value` and positive `divisor`.
template <std::integral T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <std::integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace ingot
