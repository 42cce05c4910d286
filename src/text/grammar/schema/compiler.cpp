#include "text/grammar/schema/compiler.hpp"

#include <algorithm>
#include <utility>

#include "text/normalizer.hpp"

namespace ingot::grammar {
namespace {

constexpr std::size_t max_values_in_any_order = 8;

// The elements in their order, with a state before each and one after the last.
Rule list_in_order(const Rules& elements, const std::vector<bool>& is_required, Budget& budget) {
  Rule list{.states = std::vector<Rule::State>(elements.size() + 1)};
  list.states.back().accepts = true;
  for (auto i = static_cast<std::uint32_t>(elements.size()); i-- > 0;) {
    if (!is_required[i]) list.states[i] = list.states[i + 1];
    list.states[i].edges.push_back({elements[i], i + 1});
    budget.spend(list.states[i].edges.size());
  }
  return list;
}

// Each element at most once, with a state for each set of them.
Rule list_in_any_order(const Rules& elements) {
  Rule list{.states = std::vector(std::size_t{1} << elements.size(), Rule::State{.accepts = true})};
  for (std::uint32_t used = 0; used < list.states.size(); ++used) {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if ((used >> i & 1) == 0) list.states[used].edges.push_back({elements[i], used | 1U << i});
    }
  }
  return list;
}

// Names that match the same patterns.
struct NameClass {
  Automaton names;
  Schemas schemas;
  bool has_pattern = false;  // Of the schema that is being applied.
};

void apply_to_names(const Schema& part, std::vector<NameClass>& classes, Budget& budget) {
  for (const auto& [pattern, schema] : part.pattern_properties) {
    const Automaton others = complement(pattern->texts(Reading::wide), budget);
    for (NameClass& outside : std::exchange(classes, {})) {
      NameClass inside{intersection(outside.names, pattern->texts(Reading::narrow), budget), outside.schemas, true};
      inside.schemas.push_back(schema);
      outside.names = intersection(outside.names, others, budget);
      if (!inside.names.empty()) classes.push_back(std::move(inside));
      if (!outside.names.empty()) classes.push_back(std::move(outside));
    }
  }
  for (NameClass& names : classes) {
    if (!std::exchange(names.has_pattern, false) && part.other_properties != nullptr) {
      names.schemas.push_back(part.other_properties);
    }
  }
}

bool admits_nothing(const Schema* schema) { return schema->types == 0; }

}  // namespace

const Rule* SchemaCompiler::value(Schemas schemas) {
  budget_.spend(8 + 4 * schemas.size());
  drop_repeats(schemas);
  const auto [entry, is_new] = values_.try_emplace(std::move(schemas));
  if (is_new) {
    entry->second = builder_.add();
    undefined_.push_back(entry);
  }
  return entry->second;
}

void SchemaCompiler::define_values() {
  for (; !undefined_.empty(); undefined_.pop_front()) {
    const auto& [schemas, rule] = *undefined_.front();
    Rules alternatives;
    if (schemas.empty()) {
      alternatives.push_back(builder_.use(JsonSyntax::any_value(json_.notation())));
    } else {
      for (const Conjunction& all : cases_of(schemas)) alternatives.push_back(value(all));
    }
    Builder::define(*rule, builder_.choice(alternatives));
  }
}

const Rule* SchemaCompiler::value(const Conjunction& all) {
  Rules alternatives;
  if ((all.types & type::scalar) != 0) alternatives.push_back(scalars(all));
  if ((all.types & type::array) != 0) alternatives.push_back(array(all));
  if ((all.types & type::object) != 0) alternatives.push_back(object(all, /*is_arguments=*/false));
  return builder_.choice(alternatives);
}

const Rule* SchemaCompiler::scalars(const Conjunction& all) {
  const std::optional<std::vector<Scalar>> listed = all.values(Reading::narrow, budget_);
  const std::vector<Scalar> words{{type::null, "null"}, {type::boolean, "true"}, {type::boolean, "false"}};
  std::vector<std::string> texts;
  for (const Scalar& scalar : listed ? *listed : words) {
    if (scalar.type != type::string && all.admits(scalar, Reading::narrow, budget_)) texts.push_back(scalar.text);
  }
  Rules alternatives;
  if (!texts.empty()) alternatives.push_back(json_.scalars(texts));
  if ((all.types & type::string) != 0) alternatives.push_back(json_.string(strings(all)));
  if ((all.types & type::number) != 0 && !listed) {
    const Numbers numbers = all.numbers();
    const Rule*& rule = numbers_[numbers];
    if (!rule) {
      const Strings spellings = numbers.spellings(budget_);
      rule = builder_.bytes(spellings.texts, spellings.length);
    }
    alternatives.push_back(rule);
  }
  return builder_.choice(alternatives);
}

Strings SchemaCompiler::strings(const Conjunction& all) {
  const auto texts_of = [&](const auto& values) {
    std::vector<std::string> texts;
    for (const Scalar& scalar : values) {
      if (scalar.type == type::string) texts.push_back(scalar.text);
    }
    return Automaton::of(texts, budget_);
  };
  if (const auto listed = all.values(Reading::narrow, budget_)) return {texts_of(*listed)};

  Strings result{.length = all.count(&Schema::length)};
  const auto keep = [&](const Automaton& texts) { result.texts = intersection(result.texts, texts, budget_); };
  for (const Schema* part : all.parts) {
    if (part->pattern) keep(part->pattern->texts(Reading::narrow));
    if (part->banned_pattern) keep(complement(part->banned_pattern->texts(Reading::wide), budget_));
    if (!part->banned_values.empty()) keep(complement(texts_of(part->banned_values), budget_));
  }
  // A format is an annotation, so it gives way to a pattern that contradicts it, as zod's for a time does.
  for (const Schema* part : all.parts) {
    if (part->format.empty()) continue;
    const auto [format, is_new] = formats_.try_emplace(part->format);
    if (is_new) format->second = strings_of_format(part->format, budget_);
    Strings both{intersection(result.texts, format->second.texts, budget_), result.length & format->second.length};
    if (!both.texts.empty() && !both.length.empty()) result = std::move(both);
  }
  return result;
}

const Rule* SchemaCompiler::array(const Conjunction& all) {
  Count count = all.count(&Schema::item_count);
  const auto prefix = static_cast<std::uint32_t>(all.prefix_size());
  budget_.spend(prefix * all.parts.size());
  if (std::ranges::any_of(all.item(prefix), admits_nothing)) count = count & Count{.max = prefix};

  Rule list;
  const auto unique = std::ranges::find_if(all.parts, &Schema::has_unique_items);
  if (unique != all.parts.end() && count.max > 1) {
    list = distinct_items(all, (*unique)->place + "/uniqueItems");
  } else {
    list.states.clear();
    for (std::uint32_t i = 0; i <= prefix + 1; ++i) {
      list.states.push_back({.edges = {{value(all.item(i)), std::min(i, prefix) + 1}}, .accepts = true});
    }
  }
  list.count = count;
  return json_.array(list);
}

Rule SchemaCompiler::distinct_items(const Conjunction& all, const std::string& place) {
  std::vector<Scalar> values;
  for (const Conjunction& item : cases_of(all.item(0))) {
    std::optional<std::vector<Scalar>> listed = item.values(Reading::narrow, budget_);
    if (!listed || all.prefix_size() > 0) refuse_keyword(place, "the items are not from one enum of scalars");
    std::ranges::move(*listed, std::back_inserter(values));
  }
  drop_repeats(values);
  Rules elements;
  for (const auto& [kind, text] : values) {
    elements.push_back(kind == type::string ? json_.string({Automaton::of({text}, budget_)}) : json_.scalars({text}));
  }
  if (elements.size() <= max_values_in_any_order) return list_in_any_order(elements);
  return list_in_order(elements, std::vector(elements.size(), false), budget_);
}

Cases SchemaCompiler::name_cases(const Conjunction& all) {
  Schemas schemas;
  for (const Schema* part : all.parts) {
    if (part->property_names) schemas.push_back(part->property_names);
  }
  Cases cases = cases_of(schemas);
  std::erase_if(cases, [](const Conjunction& name) { return (name.types & type::string) == 0; });
  return cases;
}

std::vector<SchemaCompiler::Property> SchemaCompiler::properties(const Conjunction& all) {
  std::vector<std::string> names = all.names(&Schema::property_order, budget_);
  const std::vector<std::string> required = all.names(&Schema::required, budget_);
  const std::vector<std::string> forbidden = all.names(&Schema::forbidden, budget_);
  names.insert(names.end(), required.begin(), required.end());
  drop_repeats(names);
  if (json_.notation() == Notation::gemma) {
    std::ranges::sort(names, {}, [](const std::string& name) { return std::pair{text::lower_case(name), name}; });
  }

  const Cases allowed = name_cases(all);
  std::vector<Property> result;
  for (const std::string& name : names) {
    budget_.spend(allowed.size() + (required.size() + forbidden.size()) / 4);
    const auto admits = [&](const Conjunction& way) {
      return way.admits({type::string, name}, Reading::narrow, budget_);
    };
    Property property{name, std::ranges::count(required, name) > 0, all.property(name, Reading::narrow, budget_)};
    if (std::ranges::count(forbidden, name) > 0 || std::ranges::none_of(allowed, admits)) {
      property.schemas = {document_.add({.types = 0})};
    }
    result.push_back(std::move(property));
  }
  return result;
}

// Null if there can be none. They never have one of the `names`.
const Rule* SchemaCompiler::other_members(const Conjunction& all, std::vector<std::string> names, bool is_arguments) {
  std::vector<NameClass> classes{{Automaton::any_text()}};
  for (const Schema* part : all.parts) apply_to_names(*part, classes, budget_);
  std::erase_if(classes, [](const NameClass& other) { return std::ranges::any_of(other.schemas, admits_nothing); });
  if (classes.empty()) return nullptr;

  std::ranges::move(all.names(&Schema::forbidden, budget_), std::back_inserter(names));
  const Automaton unlisted = complement(Automaton::of(names, budget_), budget_);
  Rules members;
  for (const Conjunction& way : name_cases(all)) {
    const Strings allowed = strings(way);
    const Automaton free = intersection(allowed.texts, unlisted, budget_);
    for (const NameClass& other : classes) {
      members.push_back(
          json_.member({intersection(free, other.names, budget_), allowed.length}, value(other.schemas), is_arguments));
    }
  }
  return builder_.choice(members);
}

const Rule* SchemaCompiler::object(const Conjunction& all, bool is_arguments) {
  std::vector<std::string> names;
  Rules members;
  std::vector<bool> is_required;
  for (const Property& property : properties(all)) {
    names.push_back(property.name);
    members.push_back(json_.member({Automaton::of({property.name}, budget_)}, value(property.schemas), is_arguments));
    is_required.push_back(property.is_required);
  }
  Rule list = list_in_order(members, is_required, budget_);
  list.count = all.count(&Schema::property_count);

  const auto asks_for_others = [](const Schema* part) {
    return part->other_properties || part->property_names || !part->pattern_properties.empty();
  };
  const auto lists_some = [](const Schema* part) { return !part->property_order.empty(); };
  const bool has_others = std::ranges::any_of(all.parts, asks_for_others) || list.count.min > names.size() ||
                          (!is_arguments && std::ranges::none_of(all.parts, lists_some));
  const Rule* other = has_others ? other_members(all, names, is_arguments) : nullptr;
  if (!other) return json_.object(list, is_arguments);

  // Unlisted names can repeat, so only one of them is sure to count.
  if (list.count.min > names.size() + 1 && !list.count.empty()) {
    const auto demands = [&](const Schema* part) { return part->property_count.min == list.count.min; };
    refuse_keyword((*std::ranges::find_if(all.parts, demands))->place + "/minProperties",
                   "it needs several properties that are not listed");
  }
  const bool may_repeat = list.count.min <= std::ranges::count(is_required, true) + 1;
  const std::uint32_t rest = list.add_state(true);
  for (std::uint32_t state = 0; state < rest + (may_repeat ? 1 : 0); ++state) {
    if (list.states[state].accepts) list.states[state].edges.push_back({other, rest});
  }
  return json_.object(list, is_arguments);
}

}  // namespace ingot::grammar
