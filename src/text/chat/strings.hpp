#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "text/chat/value.hpp"

// Python's operations on strings. Results keep the authors of their bytes, and a negative `limit` is no limit.
namespace ingot::chat {

enum class Side { left, right, both };

bool is_space(char32_t code_point);

std::size_t count_characters(std::string_view bytes);

/// The offset of the character that is `count` after the one at `offset`, or before it if `count` is negative.
std::size_t skip_characters(std::string_view bytes, std::size_t offset, std::int64_t count);

/// The offset of the first `part` from `offset` on, or npos.
std::size_t search(std::string_view bytes, std::string_view part, std::size_t offset = 0);

/// The offset of the last `part`, or npos.
std::size_t search_backwards(std::string_view bytes, std::string_view part);

/// Removes white space if there are no `characters`.
std::string_view strip(std::string_view bytes, Side side, std::optional<std::string_view> characters = {});
Text strip(const Text& text, Side side, const Value& characters);

/// At runs of white space if `separator` is none. `from` matters where `limit` is reached.
List split(const Text& text, const Value& separator, std::int64_t limit, Side from);
List split_lines(const Text& text);

Text replace(const Text& text, std::string_view old, const Text& replacement, std::int64_t limit);
Text escape_html(const Text& text);

/// `title` starts a word after anything but a letter, as the method does; `words` after a space, hyphen or opening
/// bracket, as the filter does.
enum class Case { lower, upper, capitalized, title, words };

Text change_case(const Text& text, Case wanted);

}  // namespace ingot::chat
