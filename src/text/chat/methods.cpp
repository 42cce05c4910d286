#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "text/chat/builtins.hpp"
#include "text/chat/formatting.hpp"
#include "text/chat/operators.hpp"
#include "text/chat/strings.hpp"

namespace ingot::chat {
namespace {

template <Side side>
Value strip_method(const Value& subject, Arguments& arguments) {
  return Value{strip(subject.as_text(), side, arguments.take("chars", Value::none()))};
}

template <Side from>
Value split_method(const Value& subject, Arguments& arguments) {
  const Value separator = arguments.take("sep", Value::none());
  return Value{split(subject.as_text(), separator, arguments.take("maxsplit", Value::integer(-1)).as_integer(), from)};
}

template <Case wanted>
Value case_method(const Value& subject, Arguments& /*arguments*/) {
  return Value{change_case(subject.as_text(), wanted)};
}

bool has_affix(const Value& subject, const Value& affix, Side side) {
  Budget::spend(1 + affix.as_text().size() / 64);
  const std::string_view bytes = subject.as_bytes();
  return side == Side::left ? bytes.starts_with(affix.as_bytes()) : bytes.ends_with(affix.as_bytes());
}

template <Side side>
Value affix_method(const Value& subject, Arguments& arguments) {
  const Value affixes = arguments.take("affix");
  const auto matches = [&](const Value& affix) { return has_affix(subject, affix, side); };
  return Value::boolean(affixes.is(Kind::tuple) ? std::ranges::any_of(affixes.as_list(), matches) : matches(affixes));
}

template <Side side>
Value remove_affix_method(const Value& subject, Arguments& arguments) {
  const Value affix = arguments.take("affix");
  if (!has_affix(subject, affix, side)) return subject;
  const Text& text = subject.as_text();
  const std::size_t size = affix.as_text().size();
  return Value{side == Side::left ? text.slice(size, text.size()) : text.slice(0, text.size() - size)};
}

template <Side from>
Value find_method(const Value& subject, Arguments& arguments) {
  const Value part = arguments.take("sub");
  const std::string_view bytes = subject.as_bytes();
  const std::size_t found =
      from == Side::left ? search(bytes, part.as_bytes()) : search_backwards(bytes, part.as_bytes());
  return found == std::string_view::npos ? Value::integer(-1) : Value::count(count_characters(bytes.substr(0, found)));
}

Value replace_method(const Value& subject, Arguments& arguments) {
  const Value old = arguments.take("old");
  const Value replacement = arguments.take("new");
  const std::int64_t limit = arguments.take("count", Value::integer(-1)).as_integer();
  return Value{replace(subject.as_text(), old.as_bytes(), replacement.as_text(), limit)};
}

Value join_method(const Value& separator, Arguments& arguments) {
  const Value items = iterate(arguments.take("iterable"));
  Text result;
  for (std::size_t i = 0; i < items.as_list().size(); ++i) {
    if (i > 0) result.append(separator.as_text());
    result.append(items.as_list()[i].as_text());
  }
  return Value{std::move(result)};
}

Value count_method(const Value& subject, Arguments& arguments) {
  const Value wanted = arguments.take("value");
  if (subject.is_sequence())
    return Value::integer(std::ranges::count_if(subject.as_list(), [&](const Value& v) { return equal(v, wanted); }));
  if (wanted.as_bytes().empty()) return Value::count(length(subject) + 1);
  return Value::count(split(subject.as_text(), wanted, -1, Side::left).size() - 1);
}

Value index_method(const Value& subject, Arguments& arguments) {
  if (subject.is(Kind::string)) {
    Value found = find_method<Side::left>(subject, arguments);
    if (found.as_integer() >= 0) return found;
  } else {
    const Value wanted = arguments.take("value");
    for (std::size_t i = 0; i < subject.as_list().size(); ++i) {
      if (equal(subject.as_list()[i], wanted)) return Value::count(i);
    }
  }
  fail(ErrorCode::bad_file, "the method 'index' found nothing");
}

Value get_method(const Value& subject, Arguments& arguments) {
  const Value* found = subject.as_dict().find(arguments.take("key"));
  const Value fallback = arguments.take("default", Value::none());
  return found ? *found : fallback;
}

Value values_method(const Value& subject, Arguments& /*arguments*/) {
  List values;
  for (const auto& entry : subject.as_dict()) values.push(entry.second);
  return Value{std::move(values), Kind::view};
}

// Of all types: `bind_method` knows which has which.
constexpr auto methods = std::to_array<Builtin>({
    {"get", get_method},
    {"items", [](const Value& subject, Arguments&) { return Value{dict_items(subject.as_dict()), Kind::view}; }},
    {"keys", [](const Value& subject, Arguments&) { return Value{iterate(subject).as_list(), Kind::view}; }},
    {"values", values_method},
    {"copy", [](const Value& subject, Arguments&) { return subject; }},
    {"strip", strip_method<Side::both>},
    {"lstrip", strip_method<Side::left>},
    {"rstrip", strip_method<Side::right>},
    {"split", split_method<Side::left>},
    {"rsplit", split_method<Side::right>},
    {"splitlines", [](const Value& subject, Arguments&) { return Value{split_lines(subject.as_text())}; }},
    {"startswith", affix_method<Side::left>},
    {"endswith", affix_method<Side::right>},
    {"removeprefix", remove_affix_method<Side::left>},
    {"removesuffix", remove_affix_method<Side::right>},
    {"find", find_method<Side::left>},
    {"rfind", find_method<Side::right>},
    {"lower", case_method<Case::lower>},
    {"upper", case_method<Case::upper>},
    {"capitalize", case_method<Case::capitalized>},
    {"title", case_method<Case::title>},
    {"replace", replace_method},
    {"join", join_method},
    {"format", format_with_braces},
    {"count", count_method},
    {"index", index_method},
});

// All that Python has, since even one that is never called makes `x.name` defined, and hides a dict's item.
std::string_view attribute_names(const Value& subject) {
  if (subject.is(Kind::dict)) return "get items keys values copy fromkeys";
  if (subject.is(Kind::list)) return "count index copy";
  if (subject.is_sequence()) return "count index";
  if (!subject.is(Kind::string)) return "";
  return "strip lstrip rstrip split startswith endswith replace capitalize casefold center count encode expandtabs "
         "find format format_map index isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric "
         "isprintable isspace istitle isupper join ljust lower maketrans partition removeprefix removesuffix rfind "
         "rindex rjust rpartition rsplit splitlines swapcase title translate upper zfill";
}

// Empty if `word` is not among the `words`.
std::string_view find_word(std::string_view words, std::string_view word) {
  Budget::spend_on_scan(words.size());
  while (!words.empty()) {
    const std::string_view first = words.substr(0, words.find(' '));
    if (first == word) return first;
    words.remove_prefix(std::min(first.size() + 1, words.size()));
  }
  return {};
}

}  // namespace

std::optional<Value> bind_method(const Value& subject, std::string_view name) {
  if (const std::string_view found = find_word(attribute_names(subject), name); !found.empty())
    return Value{Method{subject, found}};
  if (subject.is(Kind::dict) && !find_word("clear pop popitem setdefault update", name).empty()) return Value{};
  if (subject.is(Kind::macro) || subject.is(Kind::function) ||
      (subject.is(Kind::range) && !find_word("start stop step", name).empty()) ||
      (subject.is_number() && !find_word("real imag numerator denominator", name).empty())) {
    refuse_builtin("attribute", name);
  }
  return std::nullopt;
}

Value call_method(const Method& method, Arguments arguments) {
  const Builtin* builtin = find_builtin(methods, method.name);
  if (!builtin) refuse_builtin("method", method.name);
  if (method.subject.is_markup())
    fail(ErrorCode::unsupported, "the method '{}' after the filter 'safe' is not supported", method.name);
  return (*builtin)(method.subject, std::move(arguments));
}

}  // namespace ingot::chat
