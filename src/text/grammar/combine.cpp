#include "text/grammar/combine.hpp"

#include <utility>

#include "base/access.hpp"
#include "io/utf8.hpp"
#include "text/grammar/builder.hpp"
#include "text/grammar/recognizer.hpp"
#include "text/grammar/regex.hpp"

namespace ingot::grammar {
namespace {

Rules use_each(Builder& builder, std::vector<Grammar> grammars) {
  Rules rules;
  for (Grammar& grammar : grammars) rules.push_back(builder.use(std::move(grammar)));
  return rules;
}

// With a character for each byte, as Builder::bytes takes it.
Automaton byte_strings(const std::vector<std::string>& texts, Budget& budget) {
  std::vector<std::string> widened;
  for (const std::string& text : texts) {
    std::string& characters = widened.emplace_back();
    for (const char byte : text) append_code_point(characters, static_cast<std::uint8_t>(byte));
  }
  return Automaton::of(widened, budget);
}

Automaton any_blanks(Budget& budget) { return regex_automaton("[ \t\r\n]*", budget); }

// The texts that do not start with one of `lead` and then one of the `markers`.
Grammar text_avoiding(Builder& builder, const Automaton& lead, const std::vector<std::string>& markers) {
  Budget& budget = builder.budget();
  const Automaton starts = concatenation(lead, byte_strings(markers, budget), budget);
  return builder.finish(builder.bytes(complement(concatenation(starts, Automaton::any_text(), budget), budget)));
}

}  // namespace

Grammar literal(std::string_view bytes) {
  Builder builder;
  return builder.finish(builder.literal(bytes));
}

Grammar sequence(std::vector<Grammar> parts) {
  Builder builder;
  return builder.finish(builder.sequence(use_each(builder, std::move(parts))));
}

Grammar one_of(std::vector<Grammar> alternatives) {
  Builder builder;
  return builder.finish(builder.choice(use_each(builder, std::move(alternatives))));
}

Grammar maybe(Grammar part) {
  Builder builder;
  return builder.finish(builder.repeat(builder.use(std::move(part)), {.max = 1}));
}

Grammar any_number_of(Grammar part) {
  Builder builder;
  return builder.finish(builder.repeat(builder.use(std::move(part)), {}));
}

Grammar blanks(int most) {
  Builder builder;
  return builder.finish(builder.bytes(any_blanks(builder.budget()), {.max = static_cast<std::uint32_t>(most)}));
}

Grammar text_without(const std::vector<std::string>& markers) {
  Builder builder;
  return text_avoiding(builder, Automaton::any_text(), markers);
}

Grammar text_through(std::string_view marker) {
  Builder builder;
  const Automaton ending = byte_strings({std::string{marker}}, builder.budget());
  return builder.finish(builder.bytes(through_first(ending, builder.budget())));
}

Grammar text_not_opening_with(const std::vector<std::string>& openings) {
  Builder builder;
  return text_avoiding(builder, any_blanks(builder.budget()), openings);
}

bool can_start_with(const Grammar& grammar, std::string_view bytes) {
  return Recognizer{detail::Access::state(grammar)->root}.read(bytes);
}

}  // namespace ingot::grammar
