#include "text/grammar/schema/logic.hpp"

#include <algorithm>

namespace ingot::grammar {
namespace {

constexpr int proof_depth = 2;  // How far down in required properties a discriminator is looked for.

bool has_name(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// Whether it may refuse a value of this kind.
bool constrains(const Schema& schema, Types kind) {
  if ((kind & type::scalar) != 0 && schema.values) return true;
  switch (kind) {
    case type::number: return schema.minimum || schema.maximum || schema.divisor;
    case type::string: return schema.length != Count{} || schema.pattern != nullptr || !schema.format.empty();
    case type::array:
      return schema.item_count != Count{} || !schema.prefix_items.empty() || schema.other_items != nullptr ||
             schema.has_unique_items;
    case type::object:
      return schema.property_count != Count{} || !schema.properties.empty() || !schema.pattern_properties.empty() ||
             schema.other_properties != nullptr || schema.property_names != nullptr || !schema.required.empty() ||
             !schema.forbidden.empty();
    default: return false;
  }
}

// Schemas that each contradict one of the keywords that need no look inside a value.
std::vector<Schema> contradictions(const Schema& schema, Types kind) {
  std::vector<Schema> ways;
  const auto leave = [&](Count Schema::* keyword) {
    const Count count = schema.*keyword;
    if (count.min > 0) ways.emplace_back().*keyword = {.max = count.min - 1};
    if (count.max < Count::unbounded) ways.emplace_back().*keyword = {.min = count.max + 1};
  };
  if ((kind & type::scalar) != 0 && schema.values) ways.push_back({.banned_values = *schema.values});
  if (kind == type::number) {
    if (schema.minimum) ways.push_back({.maximum = Bound{schema.minimum->beyond, schema.minimum->last}});
    if (schema.maximum) ways.push_back({.minimum = Bound{schema.maximum->beyond, schema.maximum->last}});
  } else if (kind == type::string) {
    leave(&Schema::length);
    if (schema.pattern) ways.push_back({.banned_pattern = schema.pattern});
  } else if (kind == type::array) {
    leave(&Schema::item_count);
  } else if (kind == type::object) {
    leave(&Schema::property_count);
    for (const std::string& name : schema.forbidden) ways.push_back({.required = {name}});
  }
  return ways;
}

}  // namespace

Cases Logic::cases_of(const Schemas& schemas) {
  Cases result;
  for (Conjunction& all : expand(schemas)) {
    const Schemas exclusions = std::exchange(all.exclusions, {});
    Cases remaining{std::move(all)};
    for (const Schema* exclusion : exclusions) {
      for (const Conjunction& excluded : expand(exclusion->not_all_of)) {
        for (Conjunction& kept : std::exchange(remaining, {})) {
          exclude(std::move(kept), excluded, exclusion->place, remaining);
        }
      }
    }
    std::ranges::move(remaining, std::back_inserter(result));
  }
  return result;
}

const Cases& Logic::expand(const Schema* schema) {
  if (const auto known = expansions_.find(schema); known != expansions_.end()) return known->second;
  Cases cases{{.types = schema->types}};
  (schema->not_all_of.empty() ? cases[0].parts : cases[0].exclusions).push_back(schema);
  if (schema->types == 0) cases.clear();
  for (const Schema* part : schema->all_of) multiply(cases, expand(part));
  if (!schema->any_of.empty()) {
    Cases branches;
    for (const Schema* branch : schema->any_of) {
      for (const Conjunction& all : expand(branch)) branches.emplace_back().join(all, budget_);
    }
    multiply(cases, branches);
  }
  for (Conjunction& all : cases) {
    budget_.spend(16 + 4 * (all.parts.size() + all.exclusions.size()));
    drop_repeats(all.parts);
    drop_repeats(all.exclusions);
  }
  return expansions_[schema] = std::move(cases);
}

Cases Logic::expand(const Schemas& schemas) {
  Cases cases(1);
  for (const Schema* schema : schemas) multiply(cases, expand(schema));
  return cases;
}

void Logic::multiply(Cases& cases, const Cases& factor) {
  if (factor.size() == 1) {
    for (Conjunction& all : cases) all.join(factor[0], budget_);
  } else {
    for (const Conjunction& first : std::exchange(cases, {})) {
      for (const Conjunction& second : factor) {
        budget_.spend(16);
        cases.emplace_back().join(first, budget_);
        cases.back().join(second, budget_);
      }
    }
  }
  std::erase_if(cases, [](const Conjunction& all) { return all.types == 0; });
}

// No value of another type obeys it.
Types Logic::possible_types(const Conjunction& all, int depth) {
  budget_.spend(4 + all.parts.size());
  Types types = all.types;
  if (const auto values = all.values(Reading::wide, budget_)) {
    types &= ~type::scalar;
    for (const Scalar& value : *values) types |= value.type;
  }
  if ((types & type::number) != 0) {
    const Numbers numbers = all.numbers();
    budget_.spend(4 * numbers.banned.size());
    if (numbers.minimum && numbers.maximum && *numbers.minimum > *numbers.maximum) types &= ~type::number;
  }
  if (all.count(&Schema::length).empty()) types &= ~type::string;
  if (all.count(&Schema::item_count).empty()) types &= ~type::array;
  if ((types & type::object) != 0 && has_no_object(all, depth)) types &= ~type::object;
  return types;
}

bool Logic::has_no_object(const Conjunction& all, int depth) {
  const std::vector<std::string> forbidden = all.names(&Schema::forbidden, budget_);
  const auto is_empty = [&](const Conjunction& value) { return possible_types(value, depth - 1) == 0; };
  const auto is_impossible = [&](const std::string& name) {
    budget_.spend(forbidden.size());
    return has_name(forbidden, name) ||
           (depth > 0 && std::ranges::all_of(expand(all.property(name, Reading::wide, budget_)), is_empty));
  };
  return all.count(&Schema::property_count).empty() || std::ranges::any_of(all.parts, [&](const Schema* part) {
           return std::ranges::any_of(part->required, is_impossible);
         });
}

// Appends cases for values of `kept` that do not obey `excluded`.
void Logic::exclude(Conjunction kept, const Conjunction& excluded, const std::string& place, Cases& result) {
  Conjunction both;
  both.join(kept, budget_);
  both.join({excluded.types, excluded.parts}, budget_);
  const Types shared = possible_types(both, proof_depth);
  for (const Types kind : {type::null, type::boolean, type::number, type::string, type::array, type::object}) {
    if ((shared & kind) == 0) continue;
    for (const Conjunction& way : ways_out(kind, kept, excluded, place)) {
      Conjunction narrower{both.types & kind, kept.parts};
      narrower.join(way, budget_);
      narrower.types = possible_types(narrower, proof_depth);
      if (narrower.types != 0) result.push_back(std::move(narrower));
    }
    kept.types &= ~(both.types & kind);
  }
  if (kept.types != 0) result.push_back(std::move(kept));
}

// A value of this kind that obeys one of the results does not obey `excluded`.
Cases Logic::ways_out(Types kind, const Conjunction& kept, const Conjunction& excluded, const std::string& place) {
  Schemas ways = kind == type::object ? object_ways(kept, excluded, place) : Schemas{};
  for (const Schema* part : excluded.parts) {
    if (part->values) budget_.spend(16 * part->values->size());
    for (Schema& way : contradictions(*part, kind)) {
      way.place = place;
      ways.push_back(document_.add(std::move(way)));
    }
  }

  if (kind == type::array && !excluded.item(0).empty()) {
    ways.push_back(document_.add({.item_count = {.min = 1}, .prefix_items = {negation(excluded.item(0), place)}}));
  }
  Cases cases;
  for (const Schema* way : ways) cases.push_back({way->types, {way}});
  for (const Schema* exclusion : excluded.exclusions) {
    Schemas schemas = exclusion->not_all_of;
    schemas.push_back(document_.add({.types = kind}));
    std::ranges::move(cases_of(schemas), std::back_inserter(cases));
  }
  const auto has_keyword = [&](const Schema* part) { return constrains(*part, kind); };
  if (cases.empty() && std::ranges::any_of(excluded.parts, has_keyword)) {
    refuse_keyword(place, "the values that it rules out cannot be told from the others");
  }
  return cases;
}

// One way is enough if it costs nothing, and keeps the cases of a long `oneOf` from multiplying.
Schemas Logic::object_ways(const Conjunction& kept, const Conjunction& excluded, const std::string& place) {
  std::vector<std::string> written = kept.names(&Schema::property_order, budget_);
  std::ranges::move(kept.names(&Schema::required, budget_), std::back_inserter(written));
  drop_repeats(written);
  for (const std::string& name : written) {
    const std::optional<Scalar> own = constant(kept.property(name, Reading::wide, budget_));
    const std::optional<Scalar> other = own ? constant(excluded.property(name, Reading::wide, budget_)) : std::nullopt;
    if (other && other != own) return {document_.add({.required = {name}})};
  }

  Schemas ways;
  for (const std::string& name : excluded.names(&Schema::required, budget_)) {
    budget_.spend(written.size() / 2);
    ways.push_back(document_.add({.forbidden = {name}}));
    if (!has_name(written, name)) return {ways.back()};
  }
  for (const std::string& name : written) {
    const Schemas schemas = excluded.property(name, Reading::wide, budget_);
    if (schemas.empty()) continue;
    const Schema* other = negation(schemas, place);
    const Types types = is_hopeless(kept.property(name, Reading::narrow, budget_), other) ? 0 : type::any;
    ways.push_back(document_.add({.types = types, .properties = {{name, other}}, .required = {name}}));
  }
  return ways;
}

std::optional<Scalar> Logic::constant(const Schemas& schemas) {
  const Cases cases = expand(schemas);
  if (cases.size() != 1) return std::nullopt;
  const auto values = cases[0].values(Reading::wide, budget_);
  return values && values->size() == 1 ? std::optional{values->front()} : std::nullopt;
}

// Whether no value obeys both, as far as that shows without a look inside one.
bool Logic::is_hopeless(Schemas schemas, const Schema* exclusion) {
  budget_.spend(schemas.size() * exclusion->not_all_of.size());
  const auto is_kept = [&](const Schema* schema) { return std::ranges::count(schemas, schema) > 0; };
  if (std::ranges::all_of(exclusion->not_all_of, is_kept)) return true;
  const auto is_scalar = [](const Conjunction& all) { return (all.types & ~type::scalar) == 0; };
  if (!std::ranges::all_of(expand(schemas), is_scalar)) return false;
  schemas.push_back(exclusion);
  return cases_of(schemas).empty();
}

const Schema* Logic::negation(const Schemas& schemas, const std::string& place) {
  const Schema*& known = negations_[schemas];
  if (!known) known = document_.add({.place = place, .not_all_of = schemas});
  return known;
}

}  // namespace ingot::grammar
