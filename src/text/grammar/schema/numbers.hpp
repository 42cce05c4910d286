#pragma once

#include <optional>
#include <vector>

#include "text/grammar/schema/formats.hpp"
#include "text/grammar/schema/schema.hpp"

namespace ingot::grammar {

struct Numbers {
  Types types = type::number;
  std::optional<Decimal> minimum{};  ///< Included, as is the maximum.
  std::optional<Decimal> maximum{};
  std::vector<Divisor> divisors{};
  std::vector<Decimal> banned{};

  /// Whatever its type.
  bool contains(const Decimal& number) const;

  /// In JSON, with few enough digits that each is still among them when it is read as a double.
  Strings spellings(Budget& budget) const;

  auto operator<=>(const Numbers&) const = default;
};

}  // namespace ingot::grammar
