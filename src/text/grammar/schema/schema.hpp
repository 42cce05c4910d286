#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "text/grammar/automaton.hpp"
#include "text/grammar/count.hpp"
#include "text/grammar/regex.hpp"
#include "text/grammar/schema/decimal.hpp"

namespace ingot::grammar {

/// A set of JSON's types.
using Types = unsigned;

namespace type {
inline constexpr Types null = 1, boolean = 2, integer = 4, fraction = 8, string = 16, array = 32, object = 64;
inline constexpr Types number = integer | fraction;
inline constexpr Types scalar = null | boolean | number | string;
inline constexpr Types any = scalar | array | object;
}  // namespace type

struct Scalar {
  Types type;
  std::string text;  ///< A string's characters, or else the JSON, which for a number is its Decimal.

  auto operator<=>(const Scalar&) const = default;
};

/// The last number that it allows, and the first that it does not, with no double between them.
struct Bound {
  Decimal last;
  Decimal beyond;
};

/// `multipleOf`, as `units` times ten to the power of minus `places`.
struct Divisor {
  std::uint32_t units;
  std::size_t places;

  auto operator<=>(const Divisor&) const = default;
};

/// The texts that hold a match.
class TextPattern {
 public:
  TextPattern(std::string source, const std::string& place, Budget& budget)
      : source_{std::move(source)}, origin_{"JSON Schema: the pattern at " + place}, budget_{budget} {
    texts(Reading::narrow);  // Finds any error. The wide reading is costly, and seldom needed.
  }

  const Automaton& texts(Reading reading) const {
    std::optional<Automaton>& known = reading == Reading::wide ? wide_ : narrow_;
    if (!known) known = regex_automaton(source_, budget_, {.searches = true, .reading = reading, .origin = origin_});
    return *known;
  }

 private:
  std::string source_;
  std::string origin_;
  Budget& budget_;
  mutable std::optional<Automaton> narrow_;
  mutable std::optional<Automaton> wide_;
};

struct Schema;

/// All of them hold.
using Schemas = std::vector<const Schema*>;

/// A JSON Schema in fewer keywords. Each constrains only values of its own type.
struct Schema {
  std::string place{};  ///< For errors: its JSON pointer, which for an exclusion ends in the keyword.
  Types types = type::any;
  std::optional<std::set<Scalar>> values{};  ///< A scalar is one of these,
  std::set<Scalar> banned_values{};          ///< and none of these.

  std::optional<Bound> minimum{};
  std::optional<Bound> maximum{};
  std::optional<Divisor> divisor{};

  Count length{};
  const TextPattern* pattern = nullptr;
  const TextPattern* banned_pattern = nullptr;
  std::string format{};  ///< One that is known, or empty.

  Count item_count{};
  Schemas prefix_items{};
  const Schema* other_items = nullptr;
  bool has_unique_items = false;

  Count property_count{};
  std::vector<std::string> property_order{};
  std::map<std::string, const Schema*> properties{};
  std::vector<std::pair<const TextPattern*, const Schema*>> pattern_properties{};
  const Schema* other_properties = nullptr;
  const Schema* property_names = nullptr;
  std::vector<std::string> required{};
  std::vector<std::string> forbidden{};

  Schemas all_of{};
  Schemas any_of{};      ///< No constraint if it is empty.
  Schemas not_all_of{};  ///< Any makes it an exclusion, which has no other keyword.
};

/// A schema and all that it refers to.
struct SchemaDocument {
  /// Throws as Grammar::json_schema does. No schema of the result applies itself to the same value again.
  SchemaDocument(std::string_view text, Budget& work);

  Schema* add(Schema schema) {
    budget.spend(sizeof(Schema) / 8 + schema.place.size() / 8);
    return &schemas.emplace_back(std::move(schema));
  }

  Budget& budget;
  std::deque<Schema> schemas;
  std::map<std::string, TextPattern> patterns;
  const Schema* root = nullptr;
};

/// `place` is the JSON pointer of a keyword.
[[noreturn]] inline void refuse_keyword(std::string_view place, std::string_view reason = "") {
  fail(ErrorCode::unsupported, "JSON Schema: '{}' at {} cannot be enforced{}{}", place.substr(place.rfind('/') + 1),
       place, reason.empty() ? "" : ": ", reason);
}

}  // namespace ingot::grammar
