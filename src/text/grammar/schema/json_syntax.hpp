#pragma once

#include "text/grammar/builder.hpp"
#include "text/grammar/schema/formats.hpp"

namespace ingot::grammar {

/// JSON's punctuation and blanks.
class JsonSyntax {
 public:
  explicit JsonSyntax(Builder& builder);

  const Rule* string(const Strings& strings);

  /// Without its first quote, which `object` adds.
  const Rule* member(const Strings& name, const Rule* value);

  /// A `list` is a rule whose edges each call one item or member, without its comma. None leads back to the start.
  const Rule* array(const Rule& list);
  const Rule* object(const Rule& list);

  /// Any value, up to 32 levels deep.
  static const Grammar& any_value();

 private:
  const Rule* enclose(std::string_view open, const Rule* lead, const Rule& list, std::string_view close);

  Builder& builder_;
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
