#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/json.hpp"

namespace ingot::server {

using Names = std::initializer_list<std::string_view>;

/// A place in a request's body, which may be empty; null counts as empty. Asking it for what it does not hold throws an
/// ApiError that names the place. It lives no longer than the body.
class Field {
 public:
  Field(const Json* value, std::string path)
      : value_{value && !value->is_null() ? value : nullptr}, path_{std::move(path)} {}

  explicit operator bool() const { return value_ != nullptr; }
  bool is_text() const { return value_ != nullptr && value_->is_string(); }
  bool is_list() const { return value_ != nullptr && value_->is_array(); }

  /// A member of an object. That of an empty field is empty.
  Field operator[](std::string_view name) const;
  /// The items of a list. An empty field has none.
  std::vector<Field> items() const;

  const Field& required() const;
  const Json& json() const { return *required().value_; }
  const Json& object() const;
  const std::string& text() const;
  std::string text_or(std::string_view otherwise) const { return value_ ? text() : std::string{otherwise}; }
  const std::string& one_of(Names names) const;
  double number() const;
  bool flag(bool otherwise = false) const;
  std::int64_t integer(std::int64_t least, std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;

  /// The message is the place, and then `predicate`.
  [[noreturn]] void fail(std::string_view predicate) const;
  /// For a value that is valid in its API.
  [[noreturn]] void refuse(std::string_view reason) const;

 private:
  void expect(bool holds, std::string_view wanted) const;

  const Json* value_;
  std::string path_;
};

/// A request's body. It notes which fields have been asked for, so that no other is overlooked.
class Body {
 public:
  explicit Body(std::string_view text) : root_(parse_object(text)), bytes_{text.size()} {}

  std::size_t bytes() const { return bytes_; }
  Field operator[](std::string_view name);

  void ignore(Names names);
  /// Refuses each that asks for something: that is not false, 0, "" or [].
  void refuse(Names names, std::string_view reason);
  /// Refuses any value but this one.
  void allow_only(std::string_view name, const Json& value, std::string_view reason);
  /// Refuses a field that no one has asked for, unless it is null.
  void refuse_unknown() const;

 private:
  Json root_;
  std::size_t bytes_;
  std::set<std::string, std::less<>> known_;
};

}  // namespace ingot::server
