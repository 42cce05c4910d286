#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.hpp"
#include "text/chat/formatting.hpp"
#include "text/chat/operators.hpp"
#include "text/chat/printing.hpp"
#include "text/chat/strings.hpp"

namespace ingot::chat {
namespace {

[[noreturn]] void refuse_large_integer() {
  fail(ErrorCode::unsupported, "an integer of more than 64 bits is not supported");
}

bool are_whole(const Value& left, const Value& right) { return left.is_whole() && right.is_whole(); }
bool can_repeat(const Value& value) { return value.is(Kind::string) || value.is(Kind::list) || value.is(Kind::tuple); }

void check_divisor(const Value& divisor) {
  if (divisor.as_real() == 0) fail(ErrorCode::bad_file, "division by zero");
}

Value add_strings(const Value& left, const Value& right) {
  const bool markup = left.is_markup() || right.is_markup();
  Text sum;
  for (const Value* part : {&left, &right}) {
    markup && !part->is_markup() ? sum.append(escape_html(part->as_text())) : sum.append(part->as_text());
  }
  return Value{std::move(sum)}.with_markup(markup);
}

Value concatenate(const Value& left, const Value& right) {
  Text sum;
  print(sum, left);
  print(sum, right);
  return Value{std::move(sum)};
}

Value subtract(const Value& left, const Value& right) {
  if (!are_whole(left, right)) return Value::real(left.as_real() - right.as_real());
  std::int64_t difference = 0;
  if (__builtin_sub_overflow(left.as_integer(), right.as_integer(), &difference)) refuse_large_integer();
  return Value::integer(difference);
}

Value repeat(const Value& value, std::int64_t count) {
  if (!value.is_true()) return value;
  if (value.is(Kind::string)) {
    Text text;
    for (std::int64_t i = 0; i < count; ++i) text.append(value.as_text());
    return Value{std::move(text)}.with_markup(value.is_markup());
  }
  List items;
  for (std::int64_t i = 0; i < count; ++i) {
    for (const Value& item : value.as_list()) items.push(item);
  }
  return Value{std::move(items), value.kind()};
}

Value multiply(const Value& left, const Value& right) {
  if (can_repeat(left)) return repeat(left, right.as_integer());
  if (can_repeat(right)) return repeat(right, left.as_integer());
  if (!are_whole(left, right)) return Value::real(left.as_real() * right.as_real());
  std::int64_t product = 0;
  if (__builtin_mul_overflow(left.as_integer(), right.as_integer(), &product)) refuse_large_integer();
  return Value::integer(product);
}

Value divide(const Value& left, const Value& right) {
  check_divisor(right);
  return Value::real(left.as_real() / right.as_real());
}

// The remainder has the sign of the divisor.
Value modulo(const Value& left, const Value& right) {
  if (left.is(Kind::string)) return format_with_percent(left, right);
  check_divisor(right);
  if (are_whole(left, right)) {
    const std::int64_t divisor = right.as_integer();
    const std::int64_t rest = divisor == -1 ? 0 : left.as_integer() % divisor;
    return Value::integer(rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest);
  }
  const double divisor = right.as_real();
  const double rest = std::fmod(left.as_real(), divisor);
  if (rest == 0) return Value::real(std::copysign(0.0, divisor));
  return Value::real((rest < 0) == (divisor < 0) ? rest : rest + divisor);
}

Value floor_divide(const Value& left, const Value& right) {
  const double quotient = divide(left, right).as_real();
  const Value multiple = subtract(left, modulo(left, right));
  if (!are_whole(left, right))
    return Value::real(std::copysign(std::round(multiple.as_real() / right.as_real()), quotient));
  return right.as_integer() == -1 ? negate(multiple) : Value::integer(multiple.as_integer() / right.as_integer());
}

Value power(const Value& base, const Value& exponent) {
  if (exponent.as_real() < 0) check_divisor(base);
  if (!are_whole(base, exponent) || exponent.as_integer() < 0) {
    const double result = std::pow(base.as_real(), exponent.as_real());
    if (!std::isfinite(result)) fail(ErrorCode::unsupported, "a power that is no finite real number is not supported");
    return Value::real(result);
  }
  Value result = Value::integer(1);
  for (std::int64_t i = 0; i < exponent.as_integer(); ++i) {
    Budget::spend();
    result = multiply(result, base);
  }
  return result;
}

bool at_most(const Value& left, const Value& right) { return less(left, right) || equal(left, right); }

}  // namespace

Value add(const Value& left, const Value& right) {
  if (left.is(Kind::string)) return add_strings(left, right);
  if (can_repeat(left)) {
    if (right.kind() != left.kind()) right.reject(left.type_name());
    List items = left.as_list();
    for (const Value& item : right.as_list()) items.push(item);
    return Value{std::move(items), left.kind()};
  }
  if (!left.is_number()) left.reject("a string, a list or a number");
  if (!are_whole(left, right)) return Value::real(left.as_real() + right.as_real());
  std::int64_t sum = 0;
  if (__builtin_add_overflow(left.as_integer(), right.as_integer(), &sum)) refuse_large_integer();
  return Value::integer(sum);
}

Value negate(const Value& value) {
  return value.is_whole() ? subtract(Value::integer(0), value) : Value::real(-value.as_real());
}

std::int64_t truncate(double value) {
  if (std::isnan(value) || std::abs(value) >= 0x1p63) refuse_large_integer();
  return static_cast<std::int64_t>(value);
}

bool less(const Value& left, const Value& right) {
  Budget::spend();
  if (left.is(Kind::string)) {
    Budget::spend_on_copy(std::min(left.as_text().size(), right.as_text().size()));
    return left.as_bytes() < right.as_bytes();
  }
  if (left.is(Kind::list) || left.is(Kind::tuple)) {
    if (right.kind() != left.kind()) right.reject(left.type_name());
    const auto [first, second] = std::ranges::mismatch(left.as_list(), right.as_list(), equal);
    return second != right.as_list().end() && (first == left.as_list().end() || less(*first, *second));
  }
  return are_whole(left, right) ? left.as_integer() < right.as_integer() : left.as_real() < right.as_real();
}

BinaryOperator find_operator(std::string_view spelling) {
  using Entry = std::pair<std::string_view, BinaryOperator>;
  static constexpr auto operators = std::to_array<Entry>({
      {"+", add},
      {"-", subtract},
      {"~", concatenate},
      {"*", multiply},
      {"/", divide},
      {"//", floor_divide},
      {"%", modulo},
      {"**", power},
      {"==", [](const Value& a, const Value& b) { return Value::boolean(equal(a, b)); }},
      {"!=", [](const Value& a, const Value& b) { return Value::boolean(!equal(a, b)); }},
      {"<", [](const Value& a, const Value& b) { return Value::boolean(less(a, b)); }},
      {">", [](const Value& a, const Value& b) { return Value::boolean(less(b, a)); }},
      {"<=", [](const Value& a, const Value& b) { return Value::boolean(at_most(a, b)); }},
      {">=", [](const Value& a, const Value& b) { return Value::boolean(at_most(b, a)); }},
      {"in", [](const Value& a, const Value& b) { return Value::boolean(contains(b, a)); }},
      {"not in", [](const Value& a, const Value& b) { return Value::boolean(!contains(b, a)); }},
  });
  return std::ranges::find(operators, spelling, &Entry::first)->second;
}

}  // namespace ingot::chat
