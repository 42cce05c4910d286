#include "text/grammar/schema/json_syntax.hpp"

#include <algorithm>
#include <utility>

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
  const Rule* scalar = builder.choice({json.string({}), builder.bytes(Numbers{}.spellings(builder.budget()).texts),
                                       builder.bytes(Automaton::of({"true", "false", "null"}, builder.budget()))});
  const Rule* value = scalar;
  for (int depth = 0; depth < max_free_depth; ++depth) {
    value = builder.choice({scalar, json.array(list_of(value)), json.object(list_of(json.member({}, value)))});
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

const Rule* JsonSyntax::member(const Strings& name, const Rule* value) {
  return builder_.sequence({builder_.text(name.texts, Spelling::json, name.length), quote_, colon_, value});
}

const Rule* JsonSyntax::array(const Rule& list) { return enclose("[", gap_, list, "]"); }

// With the quote in the lead, a mask looks at the members once, and not after each blank.
const Rule* JsonSyntax::object(const Rule& list) { return enclose("{", builder_.sequence({gap_, quote_}), list, "}"); }

// Each state gets a twin, which is reached by the bracket or a comma, and the lead. So an element takes two edges.
const Rule* JsonSyntax::enclose(std::string_view open, const Rule* lead, const Rule& list, std::string_view close) {
  if (list.count.empty()) return builder_.add();
  const Rule* bracket = builder_.literal(open);
  const Rule* first = builder_.sequence({bracket, lead});
  const Rule* later = builder_.sequence({comma_, lead});
  Rule filled{.states = list.states, .count = {2 * list.count.min, std::min(2 * list.count.max, Count::unbounded)}};
  filled.states[0].accepts = false;
  for (std::size_t state = 0; state < list.states.size(); ++state) {
    const std::uint32_t twin = filled.add_state();
    filled.states[twin].edges = std::exchange(filled.states[state].edges, {{state == 0 ? first : later, twin}});
  }
  Rules starts{builder_.add(std::move(filled))};
  if (list.states[0].accepts && list.count.min == 0) starts.push_back(bracket);
  return builder_.sequence({builder_.choice(starts), gap_, builder_.literal(close)});
}

}  // namespace ingot::grammar
