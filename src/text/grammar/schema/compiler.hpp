#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/grammar/builder.hpp"
#include "text/grammar/schema/json_syntax.hpp"
#include "text/grammar/schema/logic.hpp"

namespace ingot::grammar {

/// Makes the rules for the values of a JSON Schema and of its parts.
class SchemaCompiler {
 public:
  struct Property {
    std::string name;
    bool is_required = false;
    Schemas schemas{};
  };

  explicit SchemaCompiler(std::string_view schema, Notation notation = Notation::json)
      : document_{schema, builder_.budget()}, json_{builder_, notation} {}

  Builder& builder() { return builder_; }
  JsonSyntax& syntax() { return json_; }
  const Schema* root() const { return document_.root; }
  Cases cases_of(const Schemas& schemas) { return logic_.cases_of(schemas); }

  /// The rules that these return are complete after `define_values`.
  const Rule* value(Schemas schemas);
  const Rule* value(const Conjunction& all);

  /// A tool's arguments are empty if they list no property and ask for none. Any other object may then have any.
  const Rule* object(const Conjunction& all, bool is_arguments);
  void define_values();

  Strings strings(const Conjunction& all);

  /// Those that it names, in order. One that it cannot have gets a schema that admits nothing.
  std::vector<Property> properties(const Conjunction& all);

 private:
  const Rule* scalars(const Conjunction& all);
  const Rule* array(const Conjunction& all);
  Rule distinct_items(const Conjunction& all, const std::string& place);
  const Rule* other_members(const Conjunction& all, std::vector<std::string> names, bool is_arguments);
  Cases name_cases(const Conjunction& all);

  Builder builder_;
  Budget& budget_ = builder_.budget();
  SchemaDocument document_;
  Logic logic_{document_};
  JsonSyntax json_;
  std::map<Schemas, Rule*> values_;
  std::deque<decltype(values_)::iterator> undefined_;  // A queue, so that a deep schema takes no stack.
  std::map<std::string, Strings> formats_;
  std::map<Numbers, const Rule*> numbers_;
};

}  // namespace ingot::grammar
