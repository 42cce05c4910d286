#include "text/chat/loop_memory.hpp"

#include <algorithm>

namespace ingot::chat {
namespace {

/// Whether no template can tell them apart. It may say no to some that are equal.
bool is_unchanged(const Value& before, const Value& now) {
  if (before.kind() != now.kind() || now.is(Kind::space)) return false;
  if (now.is(Kind::function) && now.builtin().name == "strftime_now") return false;
  if (now.is(Kind::undefined) || before.is_same_object(now)) return true;
  return now.is(Kind::string) && before.is_markup() == now.is_markup() && before.as_bytes() == now.as_bytes() &&
         before.as_text().user_ranges() == now.as_text().user_ranges();
}

bool starts_unchanged(const List& before, const List& now, std::size_t count) {
  return now.size() >= count &&
         std::equal(before.begin(), before.begin() + static_cast<std::ptrdiff_t>(count), now.begin(), is_unchanged);
}

}  // namespace

void Passes::note(const std::string& name, const Value& value, std::optional<std::size_t> index) {
  Read& read = reads_.try_emplace(name, Read{.first_items = 0}).first->second;
  read.value = value;
  read.first_items = read.first_items && index ? std::optional{std::max(*read.first_items, *index + 1)} : std::nullopt;
}

bool Passes::hold_for(const Value& new_items, const std::function<Value(const std::string&)>& look_up) const {
  const auto holds = [&](const auto& entry) {
    const Read& read = entry.second;
    const Value now = look_up(entry.first);
    if (!read.first_items) return is_unchanged(read.value, now);
    return now.is(Kind::list) && starts_unchanged(read.value.as_list(), now.as_list(), *read.first_items);
  };
  return std::ranges::all_of(reads_, holds) &&
         starts_unchanged(items.as_list(), new_items.as_list(), items.as_list().size());
}

}  // namespace ingot::chat
