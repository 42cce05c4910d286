#pragma once

#include <span>
#include <string>
#include <string_view>

#include "text/unicode_versions.hpp"

namespace ingot::text {

/// Rewrites a pattern of tokenizer.json, which is written for Oniguruma, so that PCRE2 finds the same matches.
/// Throws Error (unsupported), naming it, for a construct that the two may read differently.
std::string translate_oniguruma(std::string_view pattern);

/// A general category, such as "Lu", as it is written between the brackets of a class: with what PCRE2 may not know.
std::string category_members(std::string_view category);

/// The ranges as they are written between the brackets of a class.
std::string class_members(std::span<const CodePointRange> ranges);

}  // namespace ingot::text
