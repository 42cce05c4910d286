#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "text/grammar/schema/conjunction.hpp"

namespace ingot::grammar {

/// One of them holds.
using Cases = std::vector<Conjunction>;

/// Brings schemas into disjunctive normal form.
class Logic {
 public:
  explicit Logic(SchemaDocument& document) : document_{document}, budget_{document.budget} {}

  /// Cases with no exclusion left, each of whose values obeys all of the schemas. Throws Error (unsupported) for a
  /// `not`, a `oneOf` or an `if` that no such case can obey.
  Cases cases_of(const Schemas& schemas);

 private:
  const Cases& expand(const Schema* schema);
  Cases expand(const Schemas& schemas);
  void multiply(Cases& cases, const Cases& factor);

  Types possible_types(const Conjunction& all, int depth);
  bool has_no_object(const Conjunction& all, int depth);

  void exclude(Conjunction kept, const Conjunction& excluded, const std::string& place, Cases& result);
  Cases ways_out(Types kind, const Conjunction& kept, const Conjunction& excluded, const std::string& place);
  Schemas object_ways(const Conjunction& kept, const Conjunction& excluded, const std::string& place);
  std::optional<Scalar> constant(const Schemas& schemas);
  bool is_hopeless(Schemas schemas, const Schema* exclusion);
  const Schema* negation(const Schemas& schemas, const std::string& place);

  SchemaDocument& document_;
  Budget& budget_;
  std::map<const Schema*, Cases> expansions_;
  std::map<Schemas, const Schema*> negations_;
};

}  // namespace ingot::grammar
