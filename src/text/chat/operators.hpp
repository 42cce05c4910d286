#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "text/chat/value.hpp"

// Python's operators, with the leniency that Jinja adds. Wrong types throw Error (bad_file).
namespace ingot::chat {

using BinaryOperator = Value (*)(const Value& left, const Value& right);

/// The arithmetic or comparison that is spelled so, such as "//" or "not in".
BinaryOperator find_operator(std::string_view spelling);

Value add(const Value& left, const Value& right);
Value negate(const Value& value);
bool less(const Value& left, const Value& right);
bool contains(const Value& container, const Value& item);
std::size_t length(const Value& value);

/// Cuts off the fraction.
std::int64_t truncate(double value);

/// A value that holds a list of what a loop over `value` sees.
Value iterate(const Value& value);

/// `items` in the stable order of their `keys`.
List sorted(const List& items, const List& keys, bool descending = false);

/// `subject.name`, which prefers a method to an item, and `subject[key]`, which prefers the item. Undefined if there
/// is neither.
Value get_attribute(const Value& subject, std::string_view name);
Value get_item(const Value& subject, const Value& key);

/// `subject[start:stop:step]`, with none for what is left out.
Value get_slice(const Value& subject, const Value& start, const Value& stop, const Value& step);

}  // namespace ingot::chat
