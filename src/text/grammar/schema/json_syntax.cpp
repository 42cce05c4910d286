#include "text/grammar/schema/json_syntax.hpp"

#include "text/grammar/regex.hpp"
#include "text/grammar/schema/numbers.hpp"

namespace ingot::grammar {
namespace {

constexpr std::uint32_t max_indentation = 64;
constexpr int max_free_depth = 32;

// Nothing, a space, or a new line and its indentation. More would let a model write blanks for ever.
const Rule* gap_between_values(Builder& builder) {
  static const Automaton gap = [] {
    Budget budget;
    return regex_automaton("| |\n *|\n\t*", budget);
  }();
  return builder.bytes(gap, {.max = max_indentation + 1});
}

Grammar make_any_value() {
  Builder builder;
  JsonSyntax json{builder};
  const Rule* string = json.string({});
  const Rule* scalar = builder.choice({string, builder.bytes(Numbers{}.spellings(builder.budget()).texts),
                                       builder.bytes(Automaton::of({"true", "false", "null"}, builder.budget()))});
  const Rule* value = scalar;
  for (int depth = 0; depth < max_free_depth; ++depth) {
    value = builder.choice({scalar, json.array(list_of(value)), json.object(list_of(json.member(string, value)))});
  }
  return builder.finish(value);
}

}  // namespace

JsonSyntax::JsonSyntax(Builder& builder)
    : builder_{builder},
      quote_{builder.literal("\"")},
      gap_{gap_between_values(builder)},
      colon_{builder.bytes(Automaton::of({":", ": "}, builder.budget()))},
      comma_{builder.literal(",")} {}

const Rule* JsonSyntax::string(const Strings& strings) {
  return builder_.sequence({quote_, builder_.text(strings.texts, Spelling::json, strings.length), quote_});
}

const Grammar& JsonSyntax::any_value() {
  static const Grammar value = make_any_value();
  return value;
}

const Rule* JsonSyntax::enclose(std::string_view open, Rule list, std::string_view close) {
  if (list.count.empty()) return builder_.add();
  std::map<const Rule*, const Rule*> after_comma;
  for (Rule::State& state : list.states) {
    for (Rule::Edge& edge : state.edges) {
      if (&state == list.states.data()) {
        edge.callee = builder_.sequence({gap_, edge.callee});
        continue;
      }
      const Rule*& later = after_comma[edge.callee];
      if (!later) later = builder_.sequence({comma_, gap_, edge.callee});
      edge.callee = later;
    }
  }
  return builder_.sequence({builder_.literal(open), builder_.add(std::move(list)), gap_, builder_.literal(close)});
}

}  // namespace ingot::grammar
