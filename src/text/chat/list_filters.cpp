#include <array>
#include <optional>

#include "base/fail.hpp"
#include "text/chat/builtins.hpp"
#include "text/chat/numbers.hpp"
#include "text/chat/operators.hpp"
#include "text/chat/printing.hpp"
#include "text/chat/strings.hpp"

// The filters on lists and dicts.
namespace ingot::chat {
namespace {

// What an `attribute` such as "function.name" leads to in each item; for none, the items themselves.
List follow_attribute(const List& items, const Value& attribute, const Value& fallback = Value::none()) {
  if (attribute.is(Kind::none)) return items;
  List path;
  for (const Value& part : split(to_string(attribute).as_text(), Value::string("."), -1, Side::left)) {
    const bool is_index = strip(part.as_bytes(), Side::left, "0123456789").empty() || attribute.is_whole();
    path.push(is_index ? read_number(part.as_bytes()).value_or(part) : part);
  }
  List result;
  for (Value item : items) {
    for (const Value& key : path) {
      Budget::spend();
      item = get_item(item, key);
      if (item.is(Kind::undefined) && !fallback.is(Kind::none)) item = fallback;
    }
    result.push(std::move(item));
  }
  return result;
}

List comparison_keys(const List& items, bool case_sensitive, const Value& attribute) {
  List keys;
  for (const Value& key : follow_attribute(items, attribute))
    keys.push(key.is(Kind::string) && !case_sensitive ? Value{change_case(key.as_text(), Case::lower)} : key);
  return keys;
}

List take_comparison_keys(const List& items, Arguments& arguments) {
  const bool case_sensitive = arguments.take_flag("case_sensitive");
  const Value attribute = arguments.take("attribute", Value::none());
  if (attribute.is(Kind::string) && contains(attribute, Value::string(",")))
    refuse_builtin("list of attributes", attribute.as_bytes());
  return comparison_keys(items, case_sensitive, attribute);
}

// `map` and the selections take anything false, even none, for an empty list.
List items_if_true(const Value& subject) { return subject.is_true() ? iterate(subject).as_list() : List{}; }

// The filter or test that the next argument names, applied to each item with the other arguments.
List apply_to_each(const List& items, const Value& name, const Builtin* builtin, Arguments& arguments) {
  const Arguments rest = std::exchange(arguments, {});
  List results;
  for (const Value& item : items) {
    if (!builtin) refuse_builtin("filter or test", name.as_bytes());
    results.push((*builtin)(item, rest));
  }
  return results;
}

Value map_filter(const Value& subject, Arguments& arguments) {
  const List items = items_if_true(subject);
  if (const std::optional<Value> attribute = arguments.take_keyword("attribute")) {
    const Value fallback = arguments.take_keyword("default").value_or(Value::none());
    return Value{follow_attribute(items, *attribute, fallback), Kind::generator};
  }
  const Value name = arguments.take("filter");
  if (name.as_bytes() == "map") refuse_builtin("filter", "map(\"map\")");  // It could recurse without bound.
  return Value{apply_to_each(items, name, find_filter(name.as_bytes()), arguments), Kind::generator};
}

template <bool keeps, bool by_attribute>
Value select_filter(const Value& subject, Arguments& arguments) {
  const List items = items_if_true(subject);
  List verdicts = follow_attribute(items, by_attribute ? arguments.take("attribute") : Value::none());
  if (const std::optional<Value> name = arguments.take_if_given("test"))
    verdicts = apply_to_each(verdicts, *name, find_test(name->as_bytes()), arguments);
  List kept;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (verdicts[i].is_true() == keeps) kept.push(items[i]);
  }
  return Value{std::move(kept), Kind::generator};
}

Value join_filter(const Value& subject, Arguments& arguments) {
  const Value separator = to_string(arguments.take("d", {}));
  const List items = follow_attribute(iterate(subject).as_list(), arguments.take("attribute", Value::none()));
  Text result;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) result.append(separator.as_text());
    print(result, items[i]);
  }
  return Value{std::move(result)};
}

Value length_filter(const Value& subject, Arguments& /*arguments*/) { return Value::count(length(subject)); }

template <Side side>
Value end_filter(const Value& subject, Arguments& /*arguments*/) {
  if (side == Side::right && subject.is(Kind::generator)) subject.reject("a list");
  if (subject.is(Kind::string))
    return side == Side::left ? get_item(subject, Value::integer(0)).with_markup(false)
                              : get_item(subject, Value::integer(-1));
  const Value all = iterate(subject);
  const List& items = all.as_list();
  return items.size() == 0 ? Value{} : items[side == Side::left ? 0 : items.size() - 1];
}

Value reverse_filter(const Value& subject, Arguments& /*arguments*/) {
  const Value forwards = subject.is(Kind::string) ? subject : Value{iterate(subject).as_list()};
  Value backwards = get_slice(forwards, Value::none(), Value::none(), Value::integer(-1));
  if (subject.is(Kind::string) || subject.is(Kind::generator)) return backwards;
  return Value{backwards.as_list(), Kind::generator};
}

Value items_filter(const Value& subject, Arguments& /*arguments*/) {
  if (subject.is(Kind::space)) subject.reject("a dict");
  return Value{subject.is(Kind::undefined) ? List{} : dict_items(subject.as_dict()), Kind::generator};
}

Value sort_filter(const Value& subject, Arguments& arguments) {
  const bool descending = arguments.take_flag("reverse");
  const Value items = iterate(subject);
  return Value{sorted(items.as_list(), take_comparison_keys(items.as_list(), arguments), descending)};
}

Value dictsort_filter(const Value& subject, Arguments& arguments) {
  const bool case_sensitive = arguments.take_flag("case_sensitive");
  const Value by = arguments.take("by", Value::string("key"));
  if (by.as_bytes() != "key" && by.as_bytes() != "value") by.reject("'key' or 'value'");
  if (!subject.is(Kind::dict)) subject.reject("a dict");
  const List items = dict_items(subject.as_dict());
  const List keys = comparison_keys(items, case_sensitive, Value::integer(by.as_bytes() == "key" ? 0 : 1));
  return Value{sorted(items, keys, arguments.take_flag("reverse"))};
}

Value unique_filter(const Value& subject, Arguments& arguments) {
  const Value items = iterate(subject);
  const List keys = take_comparison_keys(items.as_list(), arguments);
  Dict seen;
  List kept;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!seen.find(keys[i])) kept.push(items.as_list()[i]);
    seen.set(keys[i], {});
  }
  return Value{std::move(kept), Kind::generator};
}

template <bool largest>
Value extreme_filter(const Value& subject, Arguments& arguments) {
  const Value items = iterate(subject);
  const List order = sorted(items.as_list(), take_comparison_keys(items.as_list(), arguments), largest);
  return order.size() == 0 ? Value{} : order[0];
}

Value sum_filter(const Value& subject, Arguments& arguments) {
  const List items = follow_attribute(iterate(subject).as_list(), arguments.take("attribute", Value::none()));
  Value sum = arguments.take("start", Value::integer(0));
  for (const Value& item : items) sum = add(sum, item);
  return sum;
}

constexpr auto list_filters = std::to_array<Builtin>({
    {"length", length_filter},
    {"count", length_filter},
    {"list", [](const Value& subject, Arguments&) { return Value{iterate(subject).as_list()}; }},
    {"first", end_filter<Side::left>},
    {"last", end_filter<Side::right>},
    {"reverse", reverse_filter},
    {"join", join_filter},
    {"items", items_filter},
    {"map", map_filter},
    {"select", select_filter<true, false>},
    {"reject", select_filter<false, false>},
    {"selectattr", select_filter<true, true>},
    {"rejectattr", select_filter<false, true>},
    {"sort", sort_filter},
    {"dictsort", dictsort_filter},
    {"unique", unique_filter},
    {"min", extreme_filter<false>},
    {"max", extreme_filter<true>},
    {"sum", sum_filter},
});

}  // namespace

const Builtin* find_list_filter(std::string_view name) { return find_builtin(list_filters, name); }

}  // namespace ingot::chat
