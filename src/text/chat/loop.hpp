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

  /// `loop.name`.
  Value attribute(std::string_view name);

 private:
  const List& kept() const { return keeps_ ? kept_ : items_.as_list(); }
  bool reaches(std::size_t count);
  std::size_t size();

  Value items_;
  std::function<bool(const Value&)> keeps_;
  List kept_;
  std::size_t asked_ = 0;
  std::size_t index_ = 0;  ///< From 1.
};

}  // namespace ingot::chat
