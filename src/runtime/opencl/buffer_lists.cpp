#include "runtime/opencl/buffer_lists.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "runtime/opencl/tokens.hpp"

namespace ingot::opencl {
namespace {

/// A part of the tokens of a text. Those beside it may be read too.
using Tokens = std::span<const std::string_view>;

/// What stands between commas, from `first` up to the parenthesis that closes the list, or to the end of a directive.
struct List {
  explicit List(const std::string_view* first) : end{first} {
    for (int depth = 0; *end != end_of_directive && (depth > 0 || *end != ")"); ++end) {
      if (*end == "(") ++depth;
      if (*end == ")") --depth;
      if (*end != "," || depth > 0) continue;
      items.emplace_back(first, end);
      first = end + 1;
    }
    items.emplace_back(first, end);
  }

  std::vector<Tokens> items;
  const std::string_view* end;
};

/// `NAME` or `NAME(...)`.
bool is_use_of_a_macro(Tokens item) {
  return item.size() == 1 || (item.size() > 2 && item[1] == "(" && List{&item[2]}.end == &item.back());
}

bool only_asks_if_defined(Tokens before) {
  if (!before.empty() && before.back() == "(") before = before.first(before.size() - 1);
  return !before.empty() && (before.back() == "defined" || before.back() == "ifdef" || before.back() == "ifndef");
}

/// Conditions are left to the compiler, so every branch is joined, and a macro counts with all its definitions.
class Joiner {
 public:
  explicit Joiner(const std::string& text) : text_{text}, tokens_{tokens_of(text)}, joined_{text} {
    for (std::size_t at = 0; at + 3 < tokens_.size(); ++at) {
      if (tokens_[at] == "#" && tokens_[at + 1] == "define") note_definition(&tokens_[at + 2]);
    }
  }

  std::optional<std::string> result() && {
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      const bool pastes_a_name = tokens_[at].starts_with("INGOT") && tokens_[at + 1] == "##";
      if (pastes_a_name || tokens_[at] == "...") return std::nullopt;
      if (tokens_[at] != "INGOT_KERNEL" && tokens_[at] != "INGOT_GROUP_KERNEL") continue;
      if (only_asks_if_defined(Tokens{tokens_}.first(at))) continue;
      if (tokens_[at + 1] != "(" || !join_signature(List{&tokens_[at + 2]})) return std::nullopt;
    }
    return std::move(joined_);
  }

 private:
  void note_definition(const std::string_view* name) {
    const bool has_parameters = name[1] == "(" && name[1].data() == name->data() + name->size();
    const std::string_view* before_body = has_parameters ? List{name + 2}.end : name;
    if (*before_body != end_of_directive) bodies_.emplace(*name, before_body + 1);
  }

  /// The kernel's name, the type of its parameters and their name come before the buffers.
  bool join_signature(const List& arguments) {
    const auto& items = arguments.items;
    const bool is_plain = *arguments.end == ")" && items.size() > 3 && items[2].size() == 1;
    return is_plain && !bodies_.contains(items[2][0]) && join(std::span{items}.subspan(3));
  }

  bool join(std::span<const Tokens> items) {
    if (!std::ranges::all_of(items, [this](Tokens item) { return join_within(item); })) return false;
    for (const Tokens item : items.subspan(1)) joined_[std::prev(item.data())->data() - text_.data()] = ' ';
    return true;
  }

  /// Whether the item is a buffer, or a macro for a list of them.
  bool join_within(Tokens item) {
    if (!is_use_of_a_macro(item)) return false;
    const std::string_view name = item.front();
    if (!met_.insert(name).second) return true;
    const auto [first, last] = bodies_.equal_range(name);
    return first != last &&
           std::all_of(first, last, [this](const auto& body) { return join(List{body.second}.items); });
  }

  std::string_view text_;
  std::vector<std::string_view> tokens_;
  std::string joined_;
  std::multimap<std::string_view, const std::string_view*> bodies_;  ///< The first token of each, by the macro's name.
  std::set<std::string_view> met_{"INGOT_IN", "INGOT_OUT", "INGOT_CONSTANT"};
};

}  // namespace

std::optional<std::string> with_buffers_joined(const std::string& text) { return Joiner{text}.result(); }

}  // namespace ingot::opencl
