#pragma once

#include <string_view>
#include <vector>

namespace ingot::opencl {

/// The token that follows a directive, and the last of all.
inline constexpr std::string_view end_of_directive = "\n";

/// The words, literals and punctuation of C, as views of `text`, without its comments. An operator of several
/// characters comes in pieces, except for `##` and `...`.
std::vector<std::string_view> tokens_of(std::string_view text);

}  // namespace ingot::opencl
