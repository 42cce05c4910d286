#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "text/chat/builtins.hpp"
#include "text/chat/operators.hpp"
#include "text/chat/strings.hpp"

namespace ingot::chat {
namespace {

struct Selection {
  std::int64_t first;
  std::int64_t count;
  std::int64_t step;
};

Selection select_indices(std::int64_t size, const Value& start, const Value& stop, const Value& stride) {
  const std::int64_t step = stride.is(Kind::none) ? 1 : std::clamp(stride.as_integer(), -size - 1, size + 1);
  if (step == 0) fail(ErrorCode::bad_file, "the step of a slice is zero");
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = lowest + size;
  const auto bound = [&](const Value& index, std::int64_t fallback) {
    if (index.is(Kind::none)) return fallback;
    return std::clamp(index.as_integer() + (index.as_integer() < 0 ? size : 0), lowest, highest);
  };
  const std::int64_t first = bound(start, step > 0 ? lowest : highest);
  const std::int64_t distance = bound(stop, step > 0 ? highest : lowest) - first;
  return {first, std::max<std::int64_t>(0, (distance + step - (step > 0 ? 1 : -1)) / step), step};
}

Value select_characters(const Value& string, const Selection& selection) {
  const std::string_view bytes = string.as_bytes();
  const std::int64_t run = selection.step == 1 ? selection.count : 1;
  Text result;
  std::size_t offset = skip_characters(bytes, 0, selection.first);
  for (std::int64_t i = 0; i < selection.count; i += run) {
    result.append(string.as_text(), offset, skip_characters(bytes, offset, run));
    offset = skip_characters(bytes, offset, selection.step);
  }
  return Value{std::move(result)}.with_markup(string.is_markup());
}

}  // namespace

bool contains(const Value& container, const Value& item) {
  if (container.is(Kind::string)) return search(container.as_bytes(), item.as_bytes()) != std::string_view::npos;
  if (container.is(Kind::dict)) return container.as_dict().find(item) != nullptr;
  const Value items = iterate(container);
  return std::ranges::any_of(items.as_list(), [&](const Value& candidate) { return equal(candidate, item); });
}

std::size_t length(const Value& value) {
  if (value.is(Kind::undefined)) return 0;
  if (value.is(Kind::string)) return count_characters(value.as_bytes());
  if (value.is(Kind::dict)) return value.as_dict().size();
  if (!value.is_sequence() && !value.is(Kind::view)) value.reject("something with a length");
  return value.as_list().size();
}

Value iterate(const Value& value) {
  if (value.is(Kind::generator)) value.as_list().use_up();
  if (value.holds_list()) return value;
  List items;
  if (value.is(Kind::dict)) {
    for (const auto& entry : value.as_dict()) items.push(entry.first);
  } else if (value.is(Kind::string)) {
    for (std::size_t begin = 0; begin < value.as_text().size();) {
      const std::size_t end = skip_characters(value.as_bytes(), begin, 1);
      items.push(Value{value.as_text().slice(std::exchange(begin, end), end)});
    }
  } else if (!value.is(Kind::undefined)) {
    value.reject("something to loop over");
  }
  return Value{std::move(items)};
}

// A tree is stable, and stays within its bounds even where a NaN breaks the order.
List sorted(const List& items, const List& keys, bool descending) {
  const auto precedes = [&](std::size_t a, std::size_t b) {
    return descending ? less(keys[b], keys[a]) : less(keys[a], keys[b]);
  };
  std::multiset<std::size_t, decltype(precedes)> order{precedes};
  for (std::size_t i = 0; i < items.size(); ++i) order.insert(i);
  List result;
  for (const std::size_t index : order) result.push(items[index]);
  return result;
}

Value get_attribute(const Value& subject, std::string_view name) {
  if (subject.is(Kind::undefined) || subject.is(Kind::loop)) subject.reject("something with attributes");
  if (std::optional<Value> method = bind_method(subject, name)) return *std::move(method);
  const Value* found = subject.is(Kind::dict) || subject.is(Kind::space) ? subject.as_dict().find(name) : nullptr;
  return found ? *found : Value{};
}

Value get_item(const Value& subject, const Value& key) {
  if (subject.is(Kind::undefined)) subject.reject("something with items");
  if (subject.is(Kind::dict) && !key.is(Kind::list) && !key.is(Kind::dict)) {
    if (const Value* found = subject.as_dict().find(key)) return *found;
  }
  if (key.is(Kind::string)) return get_attribute(subject, key.as_bytes());
  if (!key.is_whole() || !(subject.is_sequence() || subject.is(Kind::string))) return {};
  const auto size = static_cast<std::int64_t>(length(subject));
  const std::int64_t index = key.as_integer() + (key.as_integer() < 0 ? size : 0);
  if (index < 0 || index >= size) return {};
  return subject.is_sequence() ? subject.as_list()[index] : select_characters(subject, {index, 1, 1});
}

Value get_slice(const Value& subject, const Value& start, const Value& stop, const Value& step) {
  if (!subject.is_sequence() && !subject.is(Kind::string)) subject.reject("a list or a string");
  const Selection selection = select_indices(static_cast<std::int64_t>(length(subject)), start, stop, step);
  if (subject.is(Kind::string)) return select_characters(subject, selection);
  List items;
  for (std::int64_t i = 0; i < selection.count; ++i)
    items.push(subject.as_list()[selection.first + i * selection.step]);
  return Value{std::move(items), subject.kind()};
}

}  // namespace ingot::chat
