#include <array>

#include "base/fail.hpp"
#include "text/chat/builtins.hpp"
#include "text/chat/operators.hpp"

// What Jinja calls tests: `x is string`.
namespace ingot::chat {
namespace {

template <Kind... kinds>
Value is_one_of(const Value& subject, Arguments& /*arguments*/) {
  return Value::boolean((subject.is(kinds) || ...));
}

template <bool truth>
Value is_boolean(const Value& subject, Arguments& /*arguments*/) {
  return Value::boolean(subject.is(Kind::boolean) && subject.is_true() == truth);
}

template <char... spelling>
Value compares(const Value& subject, Arguments& arguments) {
  static constexpr std::array letters{spelling...};
  return find_operator({letters.data(), letters.size()})(subject, arguments.take("other"));
}

Value leaves_remainder(const Value& subject, const Value& divisor, int remainder) {
  return Value::boolean(equal(find_operator("%")(subject, divisor), Value::integer(remainder)));
}

Value is_iterable(const Value& subject, Arguments& /*arguments*/) {
  return Value::boolean(subject.holds_list() || subject.is(Kind::undefined) || subject.is(Kind::string) ||
                        subject.is(Kind::dict) || subject.is(Kind::loop));
}

// Whether equal strings or numbers are one object is Python's secret.
Value is_same_as(const Value& subject, Arguments& arguments) {
  const Value other = arguments.take("other");
  if (subject.kind() == other.kind() && !subject.is(Kind::none) && !subject.is(Kind::boolean) &&
      !subject.is(Kind::dict) && !subject.is(Kind::list)) {
    fail(ErrorCode::unsupported, "the test 'sameas' on {} is not supported", subject.type_name());
  }
  return Value::boolean(subject.is_same_object(other));
}

constexpr auto predicates = std::to_array<Builtin>({
    {"defined", [](const Value& subject, Arguments&) { return Value::boolean(!subject.is(Kind::undefined)); }},
    {"undefined", is_one_of<Kind::undefined>},
    {"none", is_one_of<Kind::none>},
    {"boolean", is_one_of<Kind::boolean>},
    {"integer", is_one_of<Kind::integer>},
    {"float", is_one_of<Kind::real>},
    {"number", is_one_of<Kind::boolean, Kind::integer, Kind::real>},
    {"string", is_one_of<Kind::string>},
    {"mapping", is_one_of<Kind::dict>},
    {"sequence", is_one_of<Kind::undefined, Kind::string, Kind::list, Kind::tuple, Kind::range, Kind::dict>},
    {"callable", is_one_of<Kind::undefined, Kind::loop, Kind::macro, Kind::function, Kind::method>},
    {"iterable", is_iterable},
    {"true", is_boolean<true>},
    {"false", is_boolean<false>},
    {"sameas", is_same_as},
    {"even", [](const Value& subject, Arguments&) { return leaves_remainder(subject, Value::integer(2), 0); }},
    {"odd", [](const Value& subject, Arguments&) { return leaves_remainder(subject, Value::integer(2), 1); }},
    {"divisibleby",
     [](const Value& subject, Arguments& arguments) { return leaves_remainder(subject, arguments.take("num"), 0); }},
    {"in", compares<'i', 'n'>},
    {"==", compares<'=', '='>},
    {"eq", compares<'=', '='>},
    {"equalto", compares<'=', '='>},
    {"!=", compares<'!', '='>},
    {"ne", compares<'!', '='>},
    {"<", compares<'<'>},
    {"lt", compares<'<'>},
    {"lessthan", compares<'<'>},
    {"<=", compares<'<', '='>},
    {"le", compares<'<', '='>},
    {">", compares<'>'>},
    {"gt", compares<'>'>},
    {"greaterthan", compares<'>'>},
    {">=", compares<'>', '='>},
    {"ge", compares<'>', '='>},
});

}  // namespace

const Builtin* find_test(std::string_view name) { return find_builtin(predicates, name); }

}  // namespace ingot::chat
