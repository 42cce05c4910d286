#include <utf8proc.h>

#include <array>
#include <string>

#include "io/utf8.hpp"
#include "text/chat/strings.hpp"

// Python follows Unicode's full mappings, in which one letter can become several; utf8proc has the simple ones.
namespace ingot::chat {
namespace {

using CodePoint = utf8proc_int32_t;

constexpr CodePoint dotted_capital_i = 0x130;
constexpr CodePoint capital_sigma = 0x3A3;

CodePoint take_letter(std::string_view& bytes) { return static_cast<CodePoint>(take_code_point(bytes)); }

void append_letter(std::string& bytes, CodePoint letter) { append_code_point(bytes, static_cast<char32_t>(letter)); }

bool has_case(CodePoint letter) {
  const auto category = utf8proc_category(letter);
  return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL || category == UTF8PROC_CATEGORY_LT ||
         utf8proc_tolower(letter) != utf8proc_toupper(letter);
}

bool is_ignored_by_case(CodePoint letter) {
  const auto category = utf8proc_category(letter);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_LM || category == UTF8PROC_CATEGORY_SK ||
         std::u32string_view{U"'.:\xB7\x2018\x2019"}.find(static_cast<char32_t>(letter)) != std::string_view::npos;
}

bool word_goes_on(std::string_view rest) {
  while (!rest.empty()) {
    const CodePoint letter = take_letter(rest);
    if (!is_ignored_by_case(letter)) return has_case(letter);
  }
  return false;
}

std::string lowered(CodePoint letter, bool inside_word, std::string_view rest) {
  if (letter == dotted_capital_i) return "i\u0307";
  if (letter == capital_sigma && inside_word && !word_goes_on(rest)) return "ς";
  std::string bytes;
  append_letter(bytes, utf8proc_tolower(letter));
  return bytes;
}

// The small letters that become several, such as ß, are those that fold to several.
std::string raised(CodePoint letter, bool as_title) {
  std::array<CodePoint, 4> letters{letter};
  utf8proc_ssize_t count = 1;
  if (utf8proc_category(letter) != UTF8PROC_CATEGORY_LU)
    count = utf8proc_decompose_char(letter, letters.data(), letters.size(), UTF8PROC_CASEFOLD, nullptr);
  if (count == 1) letters[0] = letter;
  std::string bytes;
  append_letter(bytes, as_title ? utf8proc_totitle(letters[0]) : utf8proc_toupper(letters[0]));
  for (utf8proc_ssize_t i = 1; i < count; ++i)
    append_letter(bytes, as_title ? letters[i] : utf8proc_toupper(letters[i]));
  return bytes;
}

bool raises_after(CodePoint letter, Case wanted) {
  if (wanted == Case::title) return !has_case(letter);
  if (wanted != Case::words) return wanted == Case::upper;
  const auto code_point = static_cast<char32_t>(letter);
  return is_space(code_point) || std::u32string_view{U"-({[<"}.find(code_point) != std::string_view::npos;
}

}  // namespace

Text change_case(const Text& text, Case wanted) {
  Budget::spend(text.size());
  Text result;
  bool raises = wanted != Case::lower;
  bool inside_word = false;
  for (std::string_view rest = text.view(); !rest.empty();) {
    const Author author = text.author_at(text.size() - rest.size());
    const CodePoint letter = take_letter(rest);
    const bool as_title = wanted == Case::capitalized || wanted == Case::title;
    result.append(raises ? raised(letter, as_title) : lowered(letter, inside_word, rest), author);
    raises = raises_after(letter, wanted);
    if (!is_ignored_by_case(letter)) inside_word = has_case(letter);
  }
  return result;
}

}  // namespace ingot::chat
