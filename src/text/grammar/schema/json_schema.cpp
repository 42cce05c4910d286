#include <algorithm>

#include "io/utf8.hpp"
#include "text/grammar/arguments.hpp"
#include "text/grammar/regex.hpp"
#include "text/grammar/schema/compiler.hpp"

namespace ingot {
namespace grammar {
namespace {

constexpr std::string_view schema_origin = "JSON Schema";

Cases object_cases(SchemaCompiler& compiler) {
  Cases cases = compiler.cases_of({compiler.root()});
  std::erase_if(cases, [](const Conjunction& all) { return (all.types & type::object) == 0; });
  require(!cases.empty(), "JSON Schema: it admits no object, which a tool's arguments are");
  return cases;
}

[[noreturn]] void refuse_dependent_arguments(std::string_view keywords) {
  fail(ErrorCode::unsupported,
       "JSON Schema: {} at # cannot be enforced in this model's call format, which writes each argument on its own",
       keywords);
}

// Appends a rule for the bare strings, and one for the other values.
void add_argument(SchemaCompiler& compiler, const Schemas& schemas, std::string_view terminator, Rules& roots) {
  Builder& builder = compiler.builder();
  Rules strings;
  Rules others;
  for (Conjunction& all : compiler.cases_of(schemas)) {
    if ((all.types & type::string) != 0)
      strings.push_back(compiler.syntax().bare_string(compiler.strings(all), terminator));
    all.types &= ~type::string;
    others.push_back(compiler.value(all));
  }
  roots.insert(roots.end(), {builder.choice(strings), builder.choice(others)});
}

}  // namespace

Grammar arguments_object(std::string_view schema, Notation notation) {
  SchemaCompiler compiler{schema, notation};
  Rules objects;
  for (const Conjunction& all : object_cases(compiler)) objects.push_back(compiler.object(all, /*is_arguments=*/true));
  compiler.define_values();
  return compiler.builder().finish(compiler.builder().choice(objects), schema_origin);
}

std::vector<Argument> arguments_of(std::string_view schema, std::string_view terminator) {
  require(!terminator.empty() && find_invalid_utf8(terminator) == std::string_view::npos,
          "grammar: an argument's terminator must be some UTF-8");
  SchemaCompiler compiler{schema};
  const Cases cases = object_cases(compiler);
  if (cases.size() > 1) refuse_dependent_arguments("'anyOf', 'oneOf', 'not', 'if' or a dependency");
  const std::vector<SchemaCompiler::Property> properties = compiler.properties(cases[0]);
  const Count count = cases[0].count(&Schema::property_count);
  if (count.min > std::ranges::count_if(properties, &SchemaCompiler::Property::is_required)) {
    refuse_dependent_arguments("'minProperties'");
  }
  if (count.max < properties.size()) refuse_dependent_arguments("'maxProperties'");

  Rules roots;
  for (const auto& property : properties) add_argument(compiler, property.schemas, terminator, roots);
  compiler.define_values();
  const std::vector<std::optional<Grammar>> grammars = compiler.builder().finish_each(roots);
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < properties.size(); ++i) {
    Argument argument{properties[i].name, properties[i].is_required, grammars[2 * i], grammars[2 * i + 1]};
    const bool has_value = argument.bare_string || argument.other_value;
    require(has_value || !argument.is_required, "JSON Schema: the required '{}' admits no value", argument.name);
    if (has_value) arguments.push_back(std::move(argument));
  }
  return arguments;
}

}  // namespace grammar

Grammar Grammar::json_schema(std::string_view schema) {
  grammar::SchemaCompiler compiler{schema};
  const grammar::Rule* root = compiler.value(grammar::Schemas{compiler.root()});
  compiler.define_values();
  return compiler.builder().finish(root, grammar::schema_origin);
}

}  // namespace ingot
