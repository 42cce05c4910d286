#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "text/chat/value.hpp"

namespace ingot::chat {

/// The state of a `for`. Its condition is asked as late as Jinja asks it, since the body may change the answer.
class Loop {
 public:
  /// `keeps` may be empty.
  Loop(Value items, std::function<bool(const Value&)> keeps) : items_{std::move(items)}, keeps_{std::move(keeps)} {}

  /// Moves to the next item, at first to the first. False if there is none.
  bool advance() { return reaches(++index_); }
  Value current() const { return kept()[index_ - 1]; }

  /// Passes over the next items.
  void skip(std::size_t count) { index_ += count; }

  bool is_last() { return !reaches(index_ + 1); }

  /// `loop.name`.
  Value attribute(std::string_view name);

  /// Whether an attribute has given away how many items there are.
  bool has_told_size() const { return has_told_size_; }

 private:
  const List& kept() const { return keeps_ ? kept_ : items_.as_list(); }
  bool reaches(std::size_t count);
  std::size_t size();

  Value items_;
  std::function<bool(const Value&)> keeps_;
  List kept_;
  std::size_t asked_ = 0;
  std::size_t index_ = 0;  ///< From 1.
  bool has_told_size_ = false;
};

}  // namespace ingot::chat
