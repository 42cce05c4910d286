#pragma once

#include <optional>
#include <string>
#include <vector>

#include "text/grammar/schema/numbers.hpp"
#include "text/grammar/schema/schema.hpp"

namespace ingot::grammar {

/// Schemas whose own keywords all hold for a value, and what they come to together. Their `all_of` and `any_of` have
/// been taken apart. Where patterns are in doubt, the narrow reading admits fewer values.
struct Conjunction {
  Types types = type::any;
  Schemas parts{};
  Schemas exclusions{};

  /// Adds the other's schemas, even those that it has.
  void join(const Conjunction& other, Budget& budget);

  Count count(Count Schema::* keyword) const;
  Numbers numbers() const;

  /// Leaves out the exclusions and `format`, as does `values`.
  bool admits(const Scalar& value, Reading reading, Budget& budget) const;

  /// The scalars that it admits, if a part lists them.
  std::optional<std::vector<Scalar>> values(Reading reading, Budget& budget) const;

  std::size_t prefix_size() const;
  Schemas item(std::size_t index) const;

  /// Each name once, in the schemas' order.
  std::vector<std::string> names(std::vector<std::string> Schema::* keyword, Budget& budget) const;
  Schemas property(const std::string& name, Reading reading, Budget& budget) const;
};

/// Keeps the first of equal elements.
template <class Element>
void drop_repeats(std::vector<Element>& list) {
  std::set<Element> seen;
  std::erase_if(list, [&](const Element& element) { return !seen.insert(element).second; });
}

}  // namespace ingot::grammar
