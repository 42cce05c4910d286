#include "text/chat/numbers.hpp"

#include <utf8proc.h>

#include <charconv>
#include <locale>
#include <sstream>
#include <string>

#include "io/utf8.hpp"
#include "text/chat/builtins.hpp"
#include "text/chat/strings.hpp"

namespace ingot::chat {
namespace {

// Python also reads a few words, and the digits of every script.
bool needs_python(std::string_view spelling) {
  const Text word = change_case(Text{strip(spelling, Side::left, "+-")}, Case::lower);
  std::string_view rest = word.view();
  if (rest == "inf" || rest == "infinity" || rest == "nan") return true;
  while (!rest.empty()) {
    const auto code_point = static_cast<utf8proc_int32_t>(take_code_point(rest));
    if (code_point > '9' && utf8proc_category(code_point) == UTF8PROC_CATEGORY_ND) return true;
  }
  return false;
}

}  // namespace

std::optional<Value> read_number(std::string_view spelling) {
  Budget::spend(16 + spelling.size());
  const auto has_digit_at = [&](std::size_t i) {
    return i < spelling.size() && spelling[i] >= '0' && spelling[i] <= '9';
  };
  std::string plain;
  for (std::size_t i = 0; i < spelling.size(); ++i) {
    const bool groups_digits = spelling[i] == '_' && has_digit_at(i - 1) && has_digit_at(i + 1);
    const bool is_plus_sign = i == 0 && spelling[i] == '+' && has_digit_at(1);
    if (!groups_digits && !is_plus_sign) plain += spelling[i];
  }
  if (needs_python(plain)) refuse_builtin("number", spelling);
  if (plain.empty() || plain.find_first_not_of("0123456789+-.eE") != std::string::npos) return std::nullopt;

  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), whole);
  if (end == plain.data() + plain.size()) {
    if (error != std::errc{}) refuse_builtin("number", spelling);
    return Value::integer(whole);
  }

  std::istringstream stream{plain};  // Apple's from_chars reads no floats.
  stream.imbue(std::locale::classic());
  double real = 0;
  if (stream >> real && stream.eof()) return Value::real(real);
  if (stream.eof() && real != 0) refuse_builtin("number", spelling);
  return std::nullopt;
}

}  // namespace ingot::chat
