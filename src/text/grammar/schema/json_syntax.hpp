#pragma once

#include "text/grammar/builder.hpp"
#include "text/grammar/notation.hpp"
#include "text/grammar/schema/formats.hpp"

namespace ingot::grammar {

/// The punctuation and blanks of JSON, or of another notation for its values.
class JsonSyntax {
 public:
  JsonSyntax(Builder& builder, Notation notation);

  Notation notation() const { return notation_; }

  /// Numbers, `true`, `false` and `null`, as JSON spells them.
  const Rule* scalars(std::vector<std::string> texts);

  const Rule* string(const Strings& strings);

  /// The strings, each followed by a terminator that none of them holds.
  const Rule* bare_string(const Strings& strings, std::string_view terminator);

  /// In JSON, without its first quote, which `object` adds. `is_outermost` says so of that object.
  const Rule* member(const Strings& name, const Rule* value, bool is_outermost = false);

  /// A `list` is a rule whose edges each call one item or member, without its comma. None leads back to the start.
  const Rule* array(const Rule& list);
  const Rule* object(const Rule& list, bool is_outermost = false);

  /// Any value, up to 32 levels deep.
  static const Grammar& any_value(Notation notation);

 private:
  const Rule* enclose(std::string_view open, const Rule* lead, const Rule& list, std::string_view close);

  Builder& builder_;
  Notation notation_;
  const Rule* quote_;
  const Rule* gap_;
  const Rule* colon_;
  const Rule* comma_;
};

/// A list of any number of one thing.
inline Rule list_of(const Rule* element) {
  const Rule::State state{.edges = {{element, 1}}, .accepts = true};
  return {.states = {state, state}};
}

}  // namespace ingot::grammar
