#include "text/grammar/schema/json_syntax.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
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

Grammar make_any_value(Notation notation) {
  Builder builder;
  JsonSyntax json{builder, notation};
  const Rule* scalar = builder.choice({json.string({}), builder.bytes(Numbers{}.spellings(builder.budget()).texts),
                                       json.scalars({"true", "false", "null"})});
  const Rule* value = scalar;
  for (int depth = 0; depth < max_free_depth; ++depth) {
    value = builder.choice({scalar, json.array(list_of(value)), json.object(list_of(json.member({}, value)))});
  }
  return builder.finish(value);
}

}  // namespace

JsonSyntax::JsonSyntax(Builder& builder, Notation notation)
    : builder_{builder},
      notation_{notation},
      quote_{builder.literal("\"")},
      gap_{gap_between_values(builder)},
      colon_{builder.bytes(Automaton::of({":", ": "}, builder.budget()))},
      comma_{builder.literal(",")} {}

const Rule* JsonSyntax::scalars(std::vector<std::string> texts) {
  for (const auto& [python, json] : python_words) {
    if (notation_ != Notation::json && std::ranges::count(texts, json) > 0) texts.emplace_back(python);
  }
  return builder_.bytes(Automaton::of(texts, builder_.budget()));
}

const Rule* JsonSyntax::string(const Strings& strings) {
  if (notation_ == Notation::gemma)
    return builder_.sequence({builder_.literal(gemma_quote), bare_string(strings, gemma_quote)});
  const Rule* usual = builder_.sequence({quote_, builder_.text(strings.texts, Spelling::json, strings.length), quote_});
  if (notation_ == Notation::json) return usual;
  const Rule* single = builder_.literal("'");
  return builder_.choice(
      {usual,
       builder_.sequence({single, builder_.text(strings.texts, Spelling::single_quoted, strings.length), single})});
}

const Rule* JsonSyntax::bare_string(const Strings& strings, std::string_view terminator) {
  Budget& budget = builder_.budget();
  const Automaton ending = Automaton::of({std::string{terminator}}, budget);
  const Automaton ended =
      intersection(concatenation(strings.texts, ending, budget), through_first(ending, budget), budget);
  const auto extra = static_cast<std::uint32_t>(ending.states.size() - 1);
  const Count length = strings.length;
  return builder_.text(ended, Spelling::utf8,
                       {length.min == 0 ? 0 : length.min + extra, std::min(length.max + extra, Count::unbounded)});
}

const Grammar& JsonSyntax::any_value(Notation notation) {
  static std::array<std::once_flag, 3> is_made;
  static std::array<std::optional<Grammar>, 3> values;
  const auto index = static_cast<std::size_t>(notation);
  std::call_once(is_made.at(index), [=] { values.at(index) = make_any_value(notation); });
  return *values.at(index);  // NOLINT(bugprone-unchecked-optional-access): it has just been set
}

const Rule* JsonSyntax::member(const Strings& name, const Rule* value, bool is_outermost) {
  if (notation_ == Notation::json) {
    return builder_.sequence({builder_.text(name.texts, Spelling::json, name.length), quote_, colon_, value});
  }
  const bool is_keyword = notation_ == Notation::python && is_outermost;
  if (notation_ == Notation::python && !is_keyword) return builder_.sequence({string(name), colon_, value});
  // A name with no quotes ends at its separator, and starts with nothing that could end the object.
  const Automaton readable =
      regex_automaton(is_keyword ? R"([^\x00- =),][^=]*)" : R"([^\x00- :},][^:]*)", builder_.budget());
  const Rule* bare = builder_.text(intersection(name.texts, readable, builder_.budget()), Spelling::utf8, name.length);
  return builder_.sequence({bare, is_keyword ? builder_.literal("=") : colon_, value});
}

const Rule* JsonSyntax::array(const Rule& list) { return enclose("[", gap_, list, "]"); }

// With the quote in the lead, a mask looks at the members once, and not after each blank.
const Rule* JsonSyntax::object(const Rule& list, bool is_outermost) {
  if (notation_ == Notation::json) return enclose("{", builder_.sequence({gap_, quote_}), list, "}");
  return notation_ == Notation::python && is_outermost ? enclose("(", gap_, list, ")") : enclose("{", gap_, list, "}");
}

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
