#pragma once

#include <ingot/detail/handle.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// A set of texts, to which a reply can be held. Immutable: copies share it, and any thread may use it.
///
/// The functions that make one throw Error: invalid_argument if the source is malformed, passes a limit or admits no
/// text, or unsupported with the name and place of what cannot be enforced.
class Grammar {
 public:
  /// Any JSON object.
  static Grammar json();
  static Grammar json_schema(std::string_view schema);
  /// The whole text must match.
  static Grammar regex(std::string_view pattern);
  static Grammar choice(const std::vector<std::string>& texts);
  /// In llama.cpp's notation, starting from the rule `root`.
  static Grammar gbnf(std::string_view source);

  /// Whether a model may write just this text.
  bool matches(std::string_view text) const;

 private:
  friend struct detail::Access;
  struct State;

  explicit Grammar(std::shared_ptr<const State> state) : state_{std::move(state)} {}

  std::shared_ptr<const State> state_;
};

}  // namespace ingot
