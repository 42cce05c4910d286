#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace ingot::grammar {

/// How a model spells the JSON values of a tool's arguments.
enum class Notation {
  json,
  /// The outermost object is keyword arguments in parentheses, and a string may have either kind of quote.
  python,
  /// Names have no quotes and are in alphabetical order. A string stands between two `gemma_quote`, with no escapes.
  gemma,
};

inline constexpr std::string_view gemma_quote = R"(<|"|>)";

/// Templates that write values one by one print these as Python does, and so their models do too.
inline constexpr auto python_words = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"True", "true"}, {"False", "false"}, {"None", "null"}});

}  // namespace ingot::grammar
