#include <array>
#include <cmath>
#include <optional>

#include "base/fail.hpp"
#include "text/chat/builtins.hpp"
#include "text/chat/formatting.hpp"
#include "text/chat/numbers.hpp"
#include "text/chat/operators.hpp"
#include "text/chat/printing.hpp"
#include "text/chat/strings.hpp"

// The filters on strings and single values.
namespace ingot::chat {
namespace {

Value default_filter(const Value& subject, Arguments& arguments) {
  const Value fallback = arguments.take("default_value", Value{Text{}});
  const bool replaces_false = arguments.take_flag("boolean");
  return subject.is(Kind::undefined) || (replaces_false && !subject.is_true()) ? fallback : subject;
}

Value trim_filter(const Value& subject, Arguments& arguments) {
  const Value characters = arguments.take("chars", Value::none());
  return Value{strip(to_string(subject).as_text(), Side::both, characters)}.with_markup(subject.is_markup());
}

template <Case wanted>
Value case_filter(const Value& subject, Arguments& /*arguments*/) {
  const bool markup = subject.is_markup() && wanted != Case::words;
  return Value{change_case(to_string(subject).as_text(), wanted)}.with_markup(markup);
}

Value replace_filter(const Value& subject, Arguments& arguments) {
  const Value old = to_string(arguments.take("old"));
  const Value replacement = to_string(arguments.take("new"));
  const Value count = arguments.take("count", Value::none());
  const std::int64_t limit = count.is(Kind::none) ? -1 : count.as_integer();
  return Value{replace(to_string(subject).as_text(), old.as_bytes(), replacement.as_text(), limit)};
}

Value escape_filter(const Value& subject, Arguments& /*arguments*/) {
  return subject.is_markup() ? subject : Value{escape_html(to_string(subject).as_text())}.with_markup(true);
}

Value format_filter(const Value& subject, Arguments& arguments) {
  return format_with_percent(to_string(subject), Value{arguments.take_positional(), Kind::tuple});
}

Text indentation(const Value& width) {
  return (width.is(Kind::string) ? width : find_operator("*")(Value::string(" "), width)).as_text();
}

Value indent_filter(const Value& subject, Arguments& arguments) {
  const Text indent = indentation(arguments.take("width", Value::integer(4)));
  const bool indents_first = arguments.take_flag("first");
  const bool indents_blank = arguments.take_flag("blank");
  const List lines = split_lines(add(subject, Value::string("\n")).as_text());
  Text result;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (i > 0) result.append("\n");
    if (i == 0 ? indents_first : indents_blank || lines[i].is_true()) result.append(indent);
    result.append(lines[i].as_text());
  }
  return Value{std::move(result)}.with_markup(subject.is_markup());
}

Value tojson_filter(const Value& subject, Arguments& arguments) {
  JsonStyle style;
  style.ensure_ascii = arguments.take_flag("ensure_ascii");
  if (const Value indent = arguments.take("indent", Value::none()); !indent.is(Kind::none)) {
    style.indent = indentation(indent);
    style.after_item = Text{","};
  }
  if (const Value separators = arguments.take("separators", Value::none()); !separators.is(Kind::none)) {
    const Value pair = iterate(separators);
    if (pair.as_list().size() != 2) separators.reject("two separators");
    style.after_item = pair.as_list()[0].as_text();
    style.after_key = pair.as_list()[1].as_text();
  }
  style.sort_keys = arguments.take_flag("sort_keys");
  return Value{to_json(subject, style)};
}

std::optional<Value> to_number(const Value& subject) {
  if (subject.is(Kind::undefined)) subject.reject("a number");
  if (subject.is(Kind::string)) return read_number(strip(subject.as_bytes(), Side::both));
  return subject.is_number() ? std::optional{subject} : std::nullopt;
}

Value int_filter(const Value& subject, Arguments& arguments) {
  Value fallback = arguments.take("default", Value::integer(0));
  const std::optional<Value> number = to_number(subject);
  if (!number || std::isnan(number->as_real())) return fallback;
  return Value::integer(number->is_whole() ? number->as_integer() : truncate(number->as_real()));
}

Value float_filter(const Value& subject, Arguments& arguments) {
  const Value fallback = arguments.take("default", Value::real(0));
  const std::optional<Value> number = to_number(subject);
  return number ? Value::real(number->as_real()) : fallback;
}

Value abs_filter(const Value& subject, Arguments& /*arguments*/) {
  if (!subject.is_whole()) return Value::real(std::abs(subject.as_real()));
  return subject.as_integer() < 0 ? negate(subject) : Value::integer(subject.as_integer());
}

constexpr auto filters = std::to_array<Builtin>({
    {"default", default_filter},
    {"d", default_filter},
    {"string", [](const Value& subject, Arguments&) { return to_string(subject); }},
    {"safe", [](const Value& subject, Arguments&) { return to_string(subject).with_markup(true); }},
    {"escape", escape_filter},
    {"e", escape_filter},
    {"trim", trim_filter},
    {"lower", case_filter<Case::lower>},
    {"upper", case_filter<Case::upper>},
    {"capitalize", case_filter<Case::capitalized>},
    {"title", case_filter<Case::words>},
    {"replace", replace_filter},
    {"format", format_filter},
    {"indent", indent_filter},
    {"tojson", tojson_filter},
    {"int", int_filter},
    {"float", float_filter},
    {"abs", abs_filter},
});

}  // namespace

const Builtin* find_filter(std::string_view name) {
  const Builtin* found = find_builtin(filters, name);
  return found ? found : find_list_filter(name);
}

}  // namespace ingot::chat
