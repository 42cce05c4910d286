#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/chat/text.hpp"

namespace ingot::chat {

struct Builtin;
class Dict;
class List;
struct Method;
struct Statement;

/// Python's types, as far as a template can tell them apart.
enum class Kind {
  undefined,
  none,
  boolean,
  integer,
  real,
  string,
  list,
  tuple,
  range,
  view,       ///< Of a dict's keys, values or items.
  generator,  ///< What filters such as `map` give: always true, with no length, and good for one pass.
  dict,
  space,  ///< A `namespace()`.
  loop,
  macro,
  function,
  method,
};

/// Cheap to copy. Only namespaces change, and the evaluator owns those, so values form no cycles of ownership.
class Value {
 public:
  Value() = default;  ///< Undefined.
  explicit Value(Text text);
  explicit Value(List items, Kind kind = Kind::list);
  explicit Value(Dict entries);
  explicit Value(Method method);

  static Value none() { return {Kind::none, 0}; }
  static Value boolean(bool value) { return {Kind::boolean, value ? 1 : 0}; }
  static Value integer(std::int64_t value) { return {Kind::integer, value}; }
  static Value count(std::size_t value) { return integer(static_cast<std::int64_t>(value)); }
  static Value real(double value);
  static Value string(std::string_view bytes, Author author = Author::program) { return Value{Text{bytes, author}}; }
  static Value pair(const Value& first, const Value& second);

  // These refer to their argument, which must outlive them. Scopes go by number, since they may end first.
  static Value undefined(const std::string& name) { return {Kind::undefined, 0, &name}; }
  static Value space(const Dict& entries) { return {Kind::space, 0, &entries}; }
  static Value function(const Builtin& builtin) { return {Kind::function, 0, &builtin}; }
  static Value macro(const Statement& definition, std::int64_t scope) { return {Kind::macro, scope, &definition}; }
  static Value loop(std::int64_t scope) { return {Kind::loop, scope}; }

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_whole() const { return is(Kind::boolean) || is(Kind::integer); }
  bool is_number() const { return is_whole() || is(Kind::real); }
  bool is_sequence() const { return is(Kind::list) || is(Kind::tuple) || is(Kind::range); }
  bool holds_list() const { return is_sequence() || is(Kind::view) || is(Kind::generator); }

  /// A string that the filter `safe` gave. Adding another to it escapes that one for HTML.
  bool is_markup() const { return is(Kind::string) && number_ != 0; }
  Value with_markup(bool markup) const;

  // Each throws Error (bad_file) for a value of another type.
  std::int64_t as_integer() const;
  double as_real() const;
  const Text& as_text() const;
  std::string_view as_bytes() const { return as_text().view(); }
  const List& as_list() const;
  const Dict& as_dict() const;  ///< Also of a namespace.

  // These do not check.
  const Builtin& builtin() const { return object<Builtin>(); }
  const Method& method() const { return object<Method>(); }
  const Statement& definition() const { return object<Statement>(); }
  std::int64_t scope() const { return number_; }

  bool is_true() const;
  bool is_same_object(const Value& other) const;
  int depth() const;
  std::string_view type_name() const;

  /// Throws Error (bad_file), saying that this value is not `wanted`, such as "a string".
  [[noreturn]] void reject(std::string_view wanted) const;

 private:
  Value(Kind kind, std::int64_t number, const void* borrowed = nullptr);

  template <class Object>
  const Object& object() const {
    return *static_cast<const Object*>(object_.get());
  }

  Kind kind_ = Kind::undefined;
  std::int64_t number_ = 0;
  std::shared_ptr<const void> object_;
};

class List {
 public:
  void push(Value item);

  const Value& operator[](std::size_t index) const { return items_[index]; }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }
  std::size_t size() const { return items_.size(); }
  int depth() const { return depth_; }

  /// For a generator. Throws Error (unsupported) the second time: what is left then depends on Python's laziness.
  void use_up() const;

 private:
  Charge charge_;
  std::vector<Value> items_;
  int depth_ = 1;
  mutable bool used_up_ = false;
};

/// Keeps its keys in the order in which they were first set.
class Dict {
 public:
  void set(const Value& key, Value value);
  void set(std::string_view key, Value value);

  /// Null if there is no such key.
  const Value* find(const Value& key) const;
  const Value* find(std::string_view key) const;

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  std::size_t size() const { return entries_.size(); }
  int depth() const { return depth_; }

 private:
  std::size_t position(const Value& key) const;
  std::size_t position(std::string_view key) const;

  Charge charge_;
  std::vector<std::pair<Value, Value>> entries_;
  std::map<std::string_view, std::size_t> string_keys_;
  int depth_ = 1;
};

struct Method {
  Value subject;
  std::string_view name;  ///< Of static storage.
};

/// Python's `==`.
bool equal(const Value& left, const Value& right);

}  // namespace ingot::chat
