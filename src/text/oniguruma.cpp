#include "text/oniguruma.hpp"

#include <cstdint>

#include "base/fail.hpp"
#include "text/pattern.hpp"

namespace ingot::text {
namespace {

constexpr std::size_t max_pattern_bytes = 16384;

// Each matches, at the start of a text, one construct that means the same to both libraries once `spell` has seen it.
// Left out, as they differ: \w, \b, \h, script names, nested classes, &&, {,n}, {n}?, {n,m}+ and flags but (?i:).
struct Constructs {
  Pattern escape{R"(\A\\(?:[sSdDfnrt]|[pP]\{[CLMNPSZ][a-z]?\}|x[0-7][0-9A-Fa-f]|x\{[0-9A-Fa-f]+\}|u[0-9A-Fa-f]{4})"
                 R"(|[^0-9A-Za-z]))"};
  Pattern inside_class{R"(\A(?!&&)[^\\\[])"};
  Pattern outside_class{R"(\A(?:\[\^?+(?!\])|\(\?(?:i?:|<?[=!]|>)|\((?![?*])|\{[0-9]+(?:\}(?![?+])|,[0-9]*\}(?!\+)))"
                        R"(|[^\\\[({]))"};
};

std::string spell(std::string_view construct, bool in_class) {
  if (construct.starts_with(R"(\p{)")) {
    const std::string members = category_members(construct.substr(3, construct.size() - 4));
    return in_class ? members : '[' + members + ']';
  }
  // PCRE2's own \s also takes U+180E.
  if (construct == R"(\s)") return R"(\p{White_Space})";
  if (construct == R"(\S)") return R"(\P{White_Space})";
  if (construct.starts_with(R"(\u)")) return fmt::format(R"(\x{{{}}})", construct.substr(2));
  return std::string{construct};
}

}  // namespace

std::string translate_oniguruma(std::string_view pattern) {
  if (pattern.size() > max_pattern_bytes) {
    fail(ErrorCode::unsupported, "a pattern of {} bytes is over the limit of {}", pattern.size(), max_pattern_bytes);
  }
  static const Constructs constructs;
  std::string translated;
  bool in_class = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    auto match = constructs.escape.find(rest);
    if (!match) match = (in_class ? constructs.inside_class : constructs.outside_class).find(rest);
    if (!match) fail(ErrorCode::unsupported, "the pattern syntax at '{:.16}' is not supported", rest);

    const std::string_view construct = rest.substr(0, match->end);
    rest.remove_prefix(construct.size());
    translated += spell(construct, in_class);
    in_class = in_class ? construct != "]" : construct.starts_with('[');
  }
  return translated;
}

std::string category_members(std::string_view category) {
  std::string members = fmt::format(R"(\p{{{}}})", category);
  if (category == "L" || category == "Lu") members += class_members(upper_case_of_unicode_15_and_16);
  if (category == "L" || category == "Ll") members += class_members(lower_case_of_unicode_15_and_16);
  if (category == "L" || category == "Lm") members += class_members(modifiers_of_unicode_15_and_16);
  if (category == "L" || category == "Lo") members += class_members(other_letters_of_unicode_15_and_16);
  if (category == "M") members += class_members(marks_of_unicode_15_and_16);
  if (category == "N") members += class_members(numbers_of_unicode_15_and_16);
  return members;
}

std::string class_members(std::span<const CodePointRange> ranges) {
  std::string members;
  for (const auto [first, last] : ranges) {
    members += fmt::format(R"(\x{{{:X}}}-\x{{{:X}}})", std::uint32_t{first}, std::uint32_t{last});
  }
  return members;
}

}  // namespace ingot::text
