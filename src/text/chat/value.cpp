#include "text/chat/value.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/fail.hpp"

namespace ingot::chat {
namespace {

// With the allocation that an item may bring along, such as that of an empty string.
constexpr std::size_t bytes_per_item = 128;

int depth_around(const Value& item, int depth) {
  Nesting::check(item.depth() + 1, max_value_depth);
  return std::max(depth, item.depth() + 1);
}

bool equal_dicts(const Dict& left, const Dict& right) {
  return left.size() == right.size() && std::ranges::all_of(left, [&](const auto& entry) {
           const Value* other = right.find(entry.first);
           return other && equal(entry.second, *other);
         });
}

}  // namespace

Value::Value(Kind kind, std::int64_t number, const void* borrowed)
    : kind_{kind}, number_{number}, object_{std::shared_ptr<const void>{}, borrowed} {}

Value::Value(Text text) : kind_{Kind::string}, object_{std::make_shared<Text>(std::move(text))} {}
Value::Value(List items, Kind kind) : kind_{kind}, object_{std::make_shared<List>(std::move(items))} {}
Value::Value(Dict entries) : kind_{Kind::dict}, object_{std::make_shared<Dict>(std::move(entries))} {}
Value::Value(Method method) : kind_{Kind::method}, object_{std::make_shared<Method>(std::move(method))} {}

Value Value::real(double value) { return {Kind::real, std::bit_cast<std::int64_t>(value)}; }

Value Value::pair(const Value& first, const Value& second) {
  List items;
  items.push(first);
  items.push(second);
  return Value{std::move(items), Kind::tuple};
}

Value Value::with_markup(bool markup) const {
  Value result = *this;
  if (is(Kind::string)) result.number_ = markup ? 1 : 0;
  return result;
}

std::int64_t Value::as_integer() const {
  if (!is_whole()) reject("an integer");
  return number_;
}

double Value::as_real() const {
  if (!is_number()) reject("a number");
  return is_whole() ? static_cast<double>(number_) : std::bit_cast<double>(number_);
}

const Text& Value::as_text() const {
  if (!is(Kind::string)) reject("a string");
  return object<Text>();
}

const List& Value::as_list() const {
  if (!holds_list()) reject("a list");
  return object<List>();
}

const Dict& Value::as_dict() const {
  if (!is(Kind::dict) && !is(Kind::space)) reject("a dict");
  return object<Dict>();
}

bool Value::is_true() const {
  if (is(Kind::undefined) || is(Kind::none)) return false;
  if (is_number()) return as_real() != 0;
  if (is(Kind::string)) return as_text().size() > 0;
  if (is(Kind::dict)) return as_dict().size() > 0;
  return !holds_list() || is(Kind::generator) || as_list().size() > 0;
}

bool Value::is_same_object(const Value& other) const {
  return kind_ == other.kind_ && number_ == other.number_ && object_ == other.object_;
}

int Value::depth() const {
  if (is(Kind::method)) return method().subject.depth() + 1;
  if (is(Kind::dict)) return as_dict().depth();
  return holds_list() ? as_list().depth() : 0;
}

std::string_view Value::type_name() const {
  static constexpr auto names = std::to_array<std::string_view>(
      {"an undefined value", "none", "a boolean", "an integer", "a float", "a string", "a list", "a tuple", "a range",
       "a view of a dict", "a generator", "a dict", "a namespace", "a loop", "a macro", "a function", "a method"});
  return names[static_cast<std::size_t>(kind_)];
}

void Value::reject(std::string_view wanted) const {
  if (is(Kind::undefined) && object_ && !object<std::string>().empty())
    fail(ErrorCode::bad_file, "'{}' is undefined", object<std::string>());
  if (is(Kind::loop) || is(Kind::view))  // Python can do more with these.
    fail(ErrorCode::unsupported, "using {} as {} is not supported", type_name(), wanted);
  fail(ErrorCode::bad_file, "expected {}, found {}", wanted, type_name());
}

void List::push(Value item) {
  depth_ = depth_around(item, depth_);
  charge_.add(bytes_per_item);
  items_.push_back(std::move(item));
}

void List::use_up() const {
  if (std::exchange(used_up_, true))
    fail(ErrorCode::unsupported, "a second pass over a generator is not supported; add the filter 'list'");
}

void Dict::set(const Value& key, Value value) {
  depth_ = depth_around(key, depth_around(value, depth_));
  if (const std::size_t found = position(key); found < size()) {
    entries_[found].second = std::move(value);
    return;
  }
  charge_.add(2 * bytes_per_item);
  entries_.emplace_back(key, std::move(value));
  if (key.is(Kind::string)) string_keys_.emplace(key.as_bytes(), size() - 1);
}

void Dict::set(std::string_view key, Value value) {
  const std::size_t found = position(key);
  set(found < size() ? entries_[found].first : Value::string(key), std::move(value));
}

const Value* Dict::find(const Value& key) const {
  const std::size_t found = position(key);
  return found < size() ? &entries_[found].second : nullptr;
}

const Value* Dict::find(std::string_view key) const {
  const std::size_t found = position(key);
  return found < size() ? &entries_[found].second : nullptr;
}

std::size_t Dict::position(const Value& key) const {
  if (key.is(Kind::string)) return position(key.as_bytes());
  if (key.is(Kind::list) || key.is(Kind::dict)) key.reject("a key");
  std::size_t found = 0;
  while (found < size() && !equal(entries_[found].first, key)) ++found;
  return found;
}

std::size_t Dict::position(std::string_view key) const {
  Budget::spend_on_scan(key.size());
  const auto found = string_keys_.find(key);
  return found == string_keys_.end() ? size() : found->second;
}

bool equal(const Value& left, const Value& right) {
  Budget::spend();
  if (left.is_whole() && right.is_whole()) return left.as_integer() == right.as_integer();
  if (left.is_number() && right.is_number()) return left.as_real() == right.as_real();
  if (left.kind() != right.kind()) return false;
  if (left.is(Kind::string)) {
    Budget::spend_on_copy(std::min(left.as_text().size(), right.as_text().size()));
    return left.as_bytes() == right.as_bytes();
  }
  if (left.is(Kind::undefined) || left.is_same_object(right)) return true;
  if (left.is(Kind::view) || left.is(Kind::method))
    fail(ErrorCode::unsupported, "comparing {} with another is not supported", left.type_name());
  if (left.is(Kind::dict)) return equal_dicts(left.as_dict(), right.as_dict());
  return left.is_sequence() && std::ranges::equal(left.as_list(), right.as_list(), equal);
}

}  // namespace ingot::chat
