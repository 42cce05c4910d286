#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "text/grammar/schema/formats.hpp"
#include "text/grammar/schema/schema.hpp"
#include "text/grammar/schema/source.hpp"

namespace ingot::grammar {
namespace {

constexpr std::uint32_t max_divisor_units = 10'000;

Types type_named(const Located& name) {
  static const std::map<std::string_view, Types> types{
      {"null", type::null},     {"boolean", type::boolean}, {"integer", type::integer}, {"number", type::number},
      {"string", type::string}, {"array", type::array},     {"object", type::object}};
  const auto found = types.find(name.string());
  if (found == types.end()) name.malformed("null, boolean, integer, number, string, array or object");
  return found->second;
}

Decimal decimal_in(const Located& number) {
  if (number.json->is_number_integer()) return Decimal::parse(number.json->dump());
  Decimal decimal = Decimal::of(number.number());
  number.budget->spend(16 * (decimal.whole.size() + decimal.fraction.size()));
  return decimal;
}

Scalar scalar_in(const Located& value) {
  if (value.json->is_string()) return {type::string, value.string()};
  if (!value.json->is_number()) return {value.json->is_null() ? type::null : type::boolean, value.json->dump()};
  const Decimal number = decimal_in(value);
  return {number.fraction.empty() ? type::integer : type::fraction, number.text()};
}

// The numbers up to it, coming from `inside`, which is plus or minus infinity.
Bound bound_in(const Located& number, bool is_exclusive, double inside) {
  const double neighbour = std::nextafter(number.number(), is_exclusive ? inside : -inside);
  const Decimal next =
      std::isfinite(neighbour) ? Decimal::of(neighbour) : Decimal{neighbour < 0, "1" + std::string(309, '0')};
  return is_exclusive ? Bound{next, decimal_in(number)} : Bound{decimal_in(number), next};
}

// Draft 4's exclusive keyword is a boolean that changes the other.
std::optional<Bound> read_bound(const Located& source, const char* keyword, const char* exclusive_keyword,
                                double inside) {
  const std::optional<Located> exclusive = source.find(exclusive_keyword);
  std::optional<Bound> bound;
  if (const auto number = source.find(keyword))
    bound = bound_in(*number, exclusive && *exclusive->json == true, inside);
  if (!exclusive || exclusive->json->is_boolean()) return bound;
  const Bound other = bound_in(*exclusive, true, inside);
  return !bound || (other.last > bound->last) == (inside > 0) ? other : bound;
}

Divisor divisor_in(const Located& number) {
  if (number.number() <= 0) number.malformed("above 0");
  const Decimal value = decimal_in(number);
  const std::string digits = value.whole + value.fraction;
  std::uint32_t units = max_divisor_units + 1;  // Stays if the digits overflow.
  std::from_chars(digits.data(), digits.data() + digits.size(), units);
  if (units > max_divisor_units || value.fraction.size() > 12) refuse_keyword(number.place, "it has too many digits");
  return {units, value.fraction.size()};
}

Count read_count(const Located& source, const char* min, const char* max) {
  const auto read = [&](const char* keyword, std::uint32_t absent) {
    const std::optional<Located> count = source.find(keyword);
    if (!count) return absent;
    if (count->number() < 0 || count->number() != std::trunc(count->number())) count->malformed("a count");
    return static_cast<std::uint32_t>(std::min<double>(count->number(), Count::unbounded));
  };
  return {read(min, 0), read(max, Count::unbounded)};
}

std::vector<std::string> names_in(const Located& list) {
  std::vector<std::string> names;
  for (const Located& name : list.elements()) names.push_back(name.string());
  return names;
}

// Reads only what the root refers to, from a queue, so a long chain of references takes no stack.
class SchemaReader {
 public:
  SchemaReader(SchemaDocument& document, std::string_view text) : document_{document}, source_{text, document.budget} {}

  const Schema* read() {
    const Schema* root = schema_at(source_.root());
    for (; !unread_.empty(); unread_.pop_front()) read_keywords(unread_.front(), *known_.at(unread_.front().json));
    for (const Schema& schema : document_.schemas) check_chain(schema, 0);
    return root;
  }

 private:
  const Schema* schema_at(const Located& source) {
    Schema*& schema = known_[source.json];
    if (schema) return schema;
    unread_.push_back(source);
    return schema = document_.add({.place = source.place});
  }

  const Schema* schema_at(const Located& source, const char* keyword) {
    const std::optional<Located> found = source.find(keyword);
    return found ? schema_at(*found) : nullptr;
  }

  Schemas schemas_in(const Located& list) {
    Schemas schemas;
    for (const Located& element : list.elements()) schemas.push_back(schema_at(element));
    return schemas;
  }

  const TextPattern* pattern_of(const std::string& pattern, const std::string& place) {
    return &document_.patterns.try_emplace(pattern, pattern, place, document_.budget).first->second;
  }

  void read_keywords(const Located& source, Schema& schema) {
    if (source.json->is_boolean()) {
      schema.types = *source.json == true ? type::any : 0;
      return;
    }
    if (!source.json->is_object()) source.malformed("an object or a boolean");
    if (const auto reference = source.find("$ref")) {
      schema.all_of.push_back(schema_at(SchemaSource::resolve(*reference)));
      if (source_.is_before_2019()) return;  // These drafts ignore all beside a reference.
    }
    for (const char* keyword : {"contains", "$dynamicRef", "$recursiveRef", "extends", "divisibleBy", "disallow"}) {
      if (const auto found = source.find(keyword)) refuse_keyword(found->place);
    }
    read_scalar_keywords(source, schema);
    read_array_keywords(source, schema);
    read_object_keywords(source, schema);
    read_logic(source, schema);
    read_dependencies(source, schema);
    read_unevaluated(source.find("unevaluatedItems"), schema, schema.other_items);
    read_unevaluated(source.find("unevaluatedProperties"), schema, schema.other_properties);
    if (const auto value = source.find("const")) schema.all_of.push_back(one_of_values({*value}));
    if (const auto values = source.find("enum")) schema.all_of.push_back(one_of_values(values->elements()));
  }

  void read_scalar_keywords(const Located& source, Schema& schema) {
    if (const auto names = source.find("type")) {
      schema.types = source.is_set("nullable") ? type::null : 0;
      for (const Located& name : names->json->is_array() ? names->elements() : std::vector{*names}) {
        schema.types |= type_named(name);
      }
    }
    constexpr double infinity = std::numeric_limits<double>::infinity();
    schema.minimum = read_bound(source, "minimum", "exclusiveMinimum", infinity);
    schema.maximum = read_bound(source, "maximum", "exclusiveMaximum", -infinity);
    if (const auto number = source.find("multipleOf")) schema.divisor = divisor_in(*number);
    schema.length = read_count(source, "minLength", "maxLength");
    if (const auto pattern = source.find("pattern")) schema.pattern = pattern_of(pattern->string(), pattern->place);
    if (const auto name = source.find("format"); name && is_known_format(name->string()))
      schema.format = name->string();
  }

  void read_array_keywords(const Located& source, Schema& schema) {
    schema.item_count = read_count(source, "minItems", "maxItems");
    schema.has_unique_items = source.is_set("uniqueItems");
    const std::optional<Located> items = source.find("items");
    const std::optional<Located> prefix = source.find("prefixItems");
    if (items && items->json->is_array() && !prefix) {
      schema.prefix_items = schemas_in(*items);
      schema.other_items = schema_at(source, "additionalItems");
      return;
    }
    if (prefix) schema.prefix_items = schemas_in(*prefix);
    schema.other_items = schema_at(source, "items");
  }

  void read_object_keywords(const Located& source, Schema& schema) {
    schema.property_count = read_count(source, "minProperties", "maxProperties");
    for (const auto& [name, property] : source.members_of("properties")) {
      schema.property_order.push_back(name);
      schema.properties[name] = schema_at(property);
    }
    for (const auto& [pattern, property] : source.members_of("patternProperties")) {
      schema.pattern_properties.emplace_back(pattern_of(pattern, property.place), schema_at(property));
    }
    schema.other_properties = schema_at(source, "additionalProperties");
    schema.property_names = schema_at(source, "propertyNames");
    if (const auto names = source.find("required")) schema.required = names_in(*names);
  }

  void read_logic(const Located& source, Schema& schema) {
    if (const auto list = source.find("allOf")) std::ranges::copy(schemas_in(*list), std::back_inserter(schema.all_of));
    if (const auto list = source.find("anyOf")) schema.all_of.push_back(any_of(schemas_in(*list), list->place));
    if (const auto list = source.find("oneOf")) schema.all_of.push_back(just_one_of(schemas_in(*list), list->place));
    if (const auto other = source.find("not")) schema.all_of.push_back(all_but(schema_at(*other), other->place));

    const std::optional<Located> condition = source.find("if");
    if (!condition || (!source.find("then") && !source.find("else"))) return;
    Schema met{.all_of = {schema_at(*condition)}};
    Schema unmet{.all_of = {all_but(schema_at(*condition), condition->place)}};
    if (const Schema* consequence = schema_at(source, "then")) met.all_of.push_back(consequence);
    if (const Schema* consequence = schema_at(source, "else")) unmet.all_of.push_back(consequence);
    schema.all_of.push_back(any_of({document_.add(met), document_.add(unmet)}, condition->place));
  }

  void read_dependencies(const Located& source, Schema& schema) {
    for (const char* keyword : {"dependencies", "dependentRequired", "dependentSchemas"}) {
      for (const auto& [name, needs] : source.members_of(keyword)) {
        Schema present{.types = type::object};
        if (needs.json->is_array()) {
          present.required = names_in(needs);
        } else {
          present.all_of = {schema_at(needs)};
        }
        present.required.push_back(name);
        schema.all_of.push_back(any_of({document_.add({.forbidden = {name}}), document_.add(present)}, needs.place));
      }
    }
  }

  // With no other schema to evaluate anything, these are `items` and `additionalProperties`.
  void read_unevaluated(const std::optional<Located>& keyword, const Schema& schema, const Schema*& others) {
    if (!keyword || others || *keyword->json == true) return;
    if (!schema.all_of.empty()) refuse_keyword(keyword->place, "it stands beside other schemas for the same value");
    others = schema_at(*keyword);
  }

  const Schema* any_of(Schemas branches, const std::string& place) {
    return document_.add({.place = place, .types = branches.empty() ? 0 : type::any, .any_of = std::move(branches)});
  }

  const Schema* all_but(const Schema* excluded, const std::string& place) {
    return document_.add({.place = place, .not_all_of = Schemas{excluded}});
  }

  const Schema* just_one_of(Schemas branches, const std::string& place) {
    document_.budget.spend(branches.size() * branches.size());
    Schemas exclusions;
    for (const Schema* branch : branches) exclusions.push_back(all_but(branch, place));
    for (std::size_t i = 0; i < branches.size(); ++i) {
      Schema alone{.place = place, .all_of = exclusions};
      alone.all_of[i] = branches[i];
      branches[i] = document_.add(std::move(alone));
    }
    return any_of(std::move(branches), place);
  }

  // An array or an object becomes the schema that admits it alone.
  const Schema* one_of_values(const std::vector<Located>& values) {
    Schema scalars{.types = 0, .values = std::set<Scalar>{}};
    Schemas branches;
    for (const Located& value : values) {
      if (value.json->is_structured()) {
        branches.push_back(just_structure(value));
      } else {
        scalars.types |= scalars.values->insert(scalar_in(value)).first->type;
      }
    }
    branches.push_back(document_.add(std::move(scalars)));
    return branches.size() == 1 ? branches[0] : any_of(std::move(branches), "");
  }

  const Schema* just_structure(const Located& value) {
    const auto size = static_cast<std::uint32_t>(value.json->size());
    if (value.json->is_array()) {
      Schema array{.types = type::array, .item_count = {size, size}};
      for (const Located& item : value.elements()) array.prefix_items.push_back(one_of_values({item}));
      return document_.add(std::move(array));
    }
    Schema object{.types = type::object, .other_properties = document_.add({.types = 0})};
    for (const auto& [name, member] : value.members()) {
      object.property_order.push_back(name);
      object.properties[name] = one_of_values({member});
    }
    object.required = object.property_order;
    return document_.add(std::move(object));
  }

  // Returns the length of the longest chain of schemas that apply to the same value. A cycle has no end.
  int check_chain(const Schema& schema, int depth) {
    const auto known = chains_.find(&schema);
    int length = known == chains_.end() ? 0 : known->second;
    require(depth + length <= max_nesting,
            "JSON Schema: {} refers to itself, or to a chain of over {} schemas, "
            "for the same value",
            schema.place, max_nesting);
    if (known != chains_.end()) return length;
    for (const Schemas& others : {schema.all_of, schema.any_of, schema.not_all_of}) {
      for (const Schema* other : others) length = std::max(length, check_chain(*other, depth + 1) + 1);
    }
    return chains_[&schema] = length;
  }

  SchemaDocument& document_;
  SchemaSource source_;
  std::map<const OrderedJson*, Schema*> known_;
  std::deque<Located> unread_;
  std::map<const Schema*, int> chains_;
};

}  // namespace

SchemaDocument::SchemaDocument(std::string_view text, Budget& work) : budget{work} {
  root = SchemaReader{*this, text}.read();
}

}  // namespace ingot::grammar
