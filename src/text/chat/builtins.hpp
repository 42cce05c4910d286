#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "text/chat/value.hpp"

namespace ingot::chat {

/// What a call passes. The callee takes its parameters in their order, each by position or by name.
class Arguments {
 public:
  Arguments() = default;
  Arguments(List positional, Dict named) : positional_{std::move(positional)}, named_{std::move(named)} {}

  std::optional<Value> take_if_given(std::string_view name);
  Value take(std::string_view name);
  Value take(std::string_view name, const Value& fallback);
  bool take_flag(std::string_view name) { return take(name, {}).is_true(); }

  /// Only by name.
  std::optional<Value> take_keyword(std::string_view name);

  // All that are left.
  List take_positional();
  Dict take_named();

  /// Throws Error (unsupported) if the callee left any.
  void check_all_taken(std::string_view callee) const;

 private:
  List positional_;
  std::size_t next_ = 0;
  Dict named_;
};

/// A filter, test, method or function. A function's subject is undefined.
struct Builtin {
  std::string_view name;
  Value (*run)(const Value& subject, Arguments& arguments);

  Value operator()(const Value& subject, Arguments arguments) const;
};

// Each is null for a name that it does not know.
const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name);
const Builtin* find_filter(std::string_view name);
const Builtin* find_list_filter(std::string_view name);
const Builtin* find_test(std::string_view name);
const Builtin* find_function(std::string_view name);

/// Throws Error (unsupported) for an unknown "filter", "test" and so on.
[[noreturn]] void refuse_builtin(std::string_view what, std::string_view name);

/// Nothing if Python's type has no such attribute; undefined if the sandbox hides it.
std::optional<Value> bind_method(const Value& subject, std::string_view name);
Value call_method(const Method& method, Arguments arguments);

/// What `dict(...)` holds.
Dict make_dict(Arguments& arguments);

/// Its entries as tuples of key and value.
List dict_items(const Dict& entries);

}  // namespace ingot::chat
