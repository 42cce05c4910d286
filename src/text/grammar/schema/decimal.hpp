#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>

namespace ingot::grammar {

/// A number by its digits, so that it compares exactly with what a model writes.
struct Decimal {
  /// Digits, with a minus sign and a point or without.
  static Decimal parse(std::string_view text);

  /// The shortest that reads back as this finite value; a whole number is exact.
  static Decimal of(double value);

  std::string text() const;
  std::strong_ordering operator<=>(const Decimal& other) const;
  bool operator==(const Decimal&) const = default;

  bool is_negative = false;
  std::string whole = "0";
  std::string fraction{};  ///< With no zero at its end.
};

}  // namespace ingot::grammar
