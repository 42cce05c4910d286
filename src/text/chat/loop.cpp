#include "text/chat/loop.hpp"

#include "text/chat/builtins.hpp"

namespace ingot::chat {

bool Loop::reaches(std::size_t count) {
  while (keeps_ && kept_.size() < count && asked_ < items_.as_list().size()) {
    const Value& item = items_.as_list()[asked_++];
    if (keeps_(item)) kept_.push(item);
  }
  return kept().size() >= count;
}

std::size_t Loop::size() {
  has_told_size_ = true;
  reaches(items_.as_list().size());
  return kept().size();
}

Value Loop::attribute(std::string_view name) {
  if (name == "index") return Value::count(index_);
  if (name == "index0") return Value::count(index_ - 1);
  if (name == "first") return Value::boolean(index_ == 1);
  if (name == "last") return Value::boolean(is_last());
  if (name == "length") return Value::count(size());
  if (name == "revindex") return Value::count(size() - index_ + 1);
  if (name == "revindex0") return Value::count(size() - index_);
  if (name == "previtem") return index_ > 1 && reaches(index_ - 1) ? kept()[index_ - 2] : Value{};
  if (name == "nextitem") return reaches(index_ + 1) ? kept()[index_] : Value{};
  if (name == "depth") return Value::integer(1);
  if (name == "depth0") return Value::integer(0);
  if (name == "cycle" || name == "changed") refuse_builtin("method of a loop", name);
  return {};
}

}  // namespace ingot::chat
