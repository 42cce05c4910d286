#include "text/grammar/schema/decimal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ingot::grammar {

Decimal Decimal::parse(std::string_view text) {
  const bool has_sign = text.starts_with('-');
  text.remove_prefix(has_sign ? 1 : 0);
  const std::size_t point = std::min(text.find('.'), text.size());
  Decimal number{false, std::string{text.substr(0, point)}, std::string{text.substr(std::min(point + 1, text.size()))}};
  number.fraction.erase(number.fraction.find_last_not_of('0') + 1);
  number.is_negative = has_sign && number != Decimal{};
  return number;
}

Decimal Decimal::of(double value) {
  if (value == std::trunc(value)) return parse(fmt::format("{:.0f}", value));
  std::string text = fmt::format("{}", std::abs(value));  // "0.25", or "2.5e-07"
  if (const std::size_t mark = text.find('e'); mark != std::string::npos) {
    const std::string zeros(-std::stoi(text.substr(mark + 1)) - 1, '0');
    text.erase(mark);
    std::erase(text, '.');
    text = "0." + zeros + text;
  }
  return parse((value < 0 ? "-" : "") + text);
}

std::string Decimal::text() const {
  return fmt::format("{}{}{}{}", is_negative ? "-" : "", whole, fraction.empty() ? "" : ".", fraction);
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
  if (is_negative != other.is_negative) return is_negative ? std::strong_ordering::less : std::strong_ordering::greater;
  std::strong_ordering magnitude = whole.size() <=> other.whole.size();
  if (std::is_eq(magnitude)) magnitude = whole <=> other.whole;
  if (std::is_eq(magnitude)) magnitude = fraction <=> other.fraction;
  return is_negative ? 0 <=> magnitude : magnitude;
}

}  // namespace ingot::grammar
