#include "text/grammar/schema/conjunction.hpp"

#include <algorithm>

#include "io/utf8.hpp"

namespace ingot::grammar {
namespace {

bool admits_string(const Schema& schema, const std::string& text, Reading reading, Budget& budget) {
  const auto length = text.size() - std::ranges::count_if(text, is_continuation);
  return schema.length.contains(length) &&
         (schema.pattern == nullptr || schema.pattern->texts(reading).matches(text, budget)) &&
         (schema.banned_pattern == nullptr || !schema.banned_pattern->texts(opposite(reading)).matches(text, budget));
}

}  // namespace

void Conjunction::join(const Conjunction& other, Budget& budget) {
  budget.spend(2 + other.parts.size() + other.exclusions.size());
  types &= other.types;
  parts.insert(parts.end(), other.parts.begin(), other.parts.end());
  exclusions.insert(exclusions.end(), other.exclusions.begin(), other.exclusions.end());
}

Count Conjunction::count(Count Schema::* keyword) const {
  Count all;
  for (const Schema* part : parts) all = all & part->*keyword;
  return all;
}

Numbers Conjunction::numbers() const {
  Numbers all{.types = types & type::number};
  for (const Schema* part : parts) {
    if (part->minimum && (!all.minimum || part->minimum->last > *all.minimum)) all.minimum = part->minimum->last;
    if (part->maximum && (!all.maximum || part->maximum->last < *all.maximum)) all.maximum = part->maximum->last;
    if (part->divisor) all.divisors.push_back(*part->divisor);
    for (const Scalar& value : part->banned_values) {
      if ((value.type & all.types) != 0) all.banned.push_back(Decimal::parse(value.text));
    }
  }
  return all;
}

bool Conjunction::admits(const Scalar& value, Reading reading, Budget& budget) const {
  const bool is_number = (value.type & type::number) != 0;
  const auto passes = [&](const Schema* part) {
    budget.spend(2 + value.text.size() / 16 + (is_number ? 2 * part->banned_values.size() : 0));
    return (!part->values || part->values->contains(value)) && !part->banned_values.contains(value) &&
           (value.type != type::string || admits_string(*part, value.text, reading, budget));
  };
  return (types & value.type) != 0 && std::ranges::all_of(parts, passes) &&
         (!is_number || numbers().contains(Decimal::parse(value.text)));
}

std::optional<std::vector<Scalar>> Conjunction::values(Reading reading, Budget& budget) const {
  for (const Schema* part : parts) {
    if (!part->values) continue;
    budget.spend(2 * part->values->size());
    std::vector<Scalar> admitted;
    std::ranges::copy_if(*part->values, std::back_inserter(admitted),
                         [&](const Scalar& value) { return admits(value, reading, budget); });
    return admitted;
  }
  return std::nullopt;
}

std::size_t Conjunction::prefix_size() const {
  std::size_t size = 0;
  for (const Schema* part : parts) size = std::max(size, part->prefix_items.size());
  return size;
}

Schemas Conjunction::item(std::size_t index) const {
  Schemas all;
  for (const Schema* part : parts) {
    const Schema* schema = index < part->prefix_items.size() ? part->prefix_items[index] : part->other_items;
    if (schema) all.push_back(schema);
  }
  return all;
}

std::vector<std::string> Conjunction::names(std::vector<std::string> Schema::* keyword, Budget& budget) const {
  std::vector<std::string> all;
  for (const Schema* part : parts) {
    for (const std::string& name : part->*keyword) budget.spend(6 + all.emplace_back(name).size() / 4);
  }
  drop_repeats(all);
  return all;
}

Schemas Conjunction::property(const std::string& name, Reading reading, Budget& budget) const {
  Schemas all;
  for (const Schema* part : parts) {
    budget.spend(3 + name.size() / 16 + part->pattern_properties.size());
    const auto listed = part->properties.find(name);
    bool is_other = listed == part->properties.end();
    if (!is_other) all.push_back(listed->second);
    for (const auto& [pattern, schema] : part->pattern_properties) {
      if (pattern->texts(opposite(reading)).matches(name, budget)) all.push_back(schema);
      is_other = is_other && !pattern->texts(reading).matches(name, budget);
    }
    if (is_other && part->other_properties) all.push_back(part->other_properties);
  }
  return all;
}

}  // namespace ingot::grammar
