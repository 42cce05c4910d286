#include "text/chat/builtins.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace ingot::chat {

std::optional<Value> Arguments::take_if_given(std::string_view name) {
  if (next_ < positional_.size()) return positional_[next_++];
  return take_keyword(name);
}

Value Arguments::take(std::string_view name) {
  std::optional<Value> value = take_if_given(name);
  if (!value) fail(ErrorCode::bad_file, "the argument '{}' is missing", name);
  return *std::move(value);
}

Value Arguments::take(std::string_view name, const Value& fallback) { return take_if_given(name).value_or(fallback); }

std::optional<Value> Arguments::take_keyword(std::string_view name) {
  if (!named_.find(name)) return std::nullopt;
  const Dict all = take_named();
  for (const auto& [key, value] : all) {
    if (key.as_bytes() != name) named_.set(key, value);
  }
  return *all.find(name);
}

List Arguments::take_positional() {
  List rest;
  while (next_ < positional_.size()) rest.push(positional_[next_++]);
  return rest;
}

Dict Arguments::take_named() { return std::exchange(named_, {}); }

void Arguments::check_all_taken(std::string_view callee) const {
  if (next_ < positional_.size())
    fail(ErrorCode::unsupported, "'{}' with {} arguments is not supported", callee, positional_.size());
  if (named_.size() > 0)
    fail(ErrorCode::unsupported, "the argument '{}' of '{}' is not supported", named_.begin()->first.as_bytes(),
         callee);
}

Value Builtin::operator()(const Value& subject, Arguments arguments) const {
  Budget::spend(2);
  Value result = run(subject, arguments);
  arguments.check_all_taken(name);
  return result;
}

const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Builtin::name);
  return found == table.end() ? nullptr : &*found;
}

void refuse_builtin(std::string_view what, std::string_view name) {
  fail(ErrorCode::unsupported, "the {} '{:.80}' is not supported", what, name);
}

}  // namespace ingot::chat
