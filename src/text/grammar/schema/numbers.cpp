#include "text/grammar/schema/numbers.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "text/grammar/regex.hpp"

namespace ingot::grammar {
namespace {

// Compares a number with `bound` while its characters come.
struct Comparison {
  const Decimal* bound;
  bool is_negative = false;
  bool is_in_fraction = false;
  std::size_t digits = 0;  // Of the present part, as far as they matter.
  int order = 0;           // Of the magnitudes, by the first digits that differ.

  Comparison after(char character) const {
    Comparison next = *this;
    if (character == '-') {
      next.is_negative = true;
    } else if (character == '.') {
      next = {bound, is_negative, true, 0, whole_order()};
    } else if (!is_in_fraction) {
      if (order == 0 && digits < bound->whole.size()) next.order = std::clamp(character - bound->whole[digits], -1, 1);
      next.digits = std::min(digits, bound->whole.size()) + 1;
    } else if (order == 0) {
      next.order = std::clamp(character - (digits < bound->fraction.size() ? bound->fraction[digits] : '0'), -1, 1);
      next.digits = next.order == 0 ? std::min(digits + 1, bound->fraction.size()) : 0;
    }
    return next;
  }

  int whole_order() const {
    if (digits == bound->whole.size()) return order;
    return digits < bound->whole.size() ? -1 : 1;
  }

  // Below zero if the number is below the bound. No zero has a minus sign.
  int result() const {
    if (!is_in_fraction) return after('.').result();
    const int magnitude = order == 0 && digits < bound->fraction.size() ? -1 : order;
    const int sign = is_negative ? -1 : 1;
    return is_negative == bound->is_negative ? sign * magnitude : sign;
  }

  auto operator<=>(const Comparison&) const = default;
};

// Divides a number while its characters come.
struct Division {
  const Divisor* divisor;
  std::uint32_t remainder = 0;
  bool is_in_fraction = false;
  std::size_t places = 0;
  bool is_too_fine = false;

  Division after(char character) const {
    Division next = *this;
    if (character == '-') return next;
    if (character == '.') {
      next.is_in_fraction = true;
    } else if (is_in_fraction && places == divisor->places) {
      if (character != '0') next = {divisor, 0, true, places, true};
    } else {
      next.remainder = (remainder * 10 + (character - '0')) % divisor->units;
      next.places += is_in_fraction ? 1 : 0;
    }
    return next;
  }

  bool is_exact() const {
    Division padded = after('.');
    while (padded.places < divisor->places) padded = padded.after('0');
    return padded.remainder == 0 && !is_too_fine;
  }

  auto operator<=>(const Division&) const = default;
};

// Those of the `texts` after which a Comparison or a Division passes the test.
template <class Reader, class Test>
Automaton where(const Automaton& texts, Reader start, Budget& budget, const Test& passes) {
  return Automaton::explore(std::pair{0U, start}, budget, [&](const auto& key, const auto& go) {
    const auto& [state, reader] = key;
    for (const auto& [characters, target] : texts.states[state].edges) {
      for (const char character : std::string_view{"-.0123456789"}) {
        if (characters.contains(character)) go(CharSet::of(character), {target, reader.after(character)});
      }
    }
    return texts.states[state].accepts && passes(reader);
  });
}

Automaton restricted(const Numbers& numbers, std::string_view magnitude, Budget& budget) {
  Automaton texts = regex_automaton(fmt::format(R"((-(?!0\.?0*$))?({}))", magnitude), budget);
  const auto compare = [&](const Decimal& bound, const auto& test) {
    texts = where(texts, Comparison{&bound}, budget, [&](const Comparison& done) { return test(done.result(), 0); });
  };
  if (numbers.minimum) compare(*numbers.minimum, std::greater_equal{});
  if (numbers.maximum) compare(*numbers.maximum, std::less_equal{});
  for (const Decimal& banned : numbers.banned) compare(banned, std::not_equal_to{});
  for (const Divisor& divisor : numbers.divisors) {
    texts = where(texts, Division{&divisor}, budget, [](const Division& done) { return done.is_exact(); });
  }
  return texts;
}

}  // namespace

bool Numbers::contains(const Decimal& number) const {
  const auto divides = [&](const Divisor& divisor) {
    Division division{&divisor};
    for (const char character : number.text()) division = division.after(character);
    return division.is_exact();
  };
  return (!minimum || number >= *minimum) && (!maximum || number <= *maximum) &&
         std::ranges::all_of(divisors, divides) && std::ranges::find(banned, number) == banned.end();
}

// Rounding to a double keeps a number within bounds, but only 15 digits are sure to keep it apart from others.
Strings Numbers::spellings(Budget& budget) const {
  if (!divisors.empty() || !banned.empty() || types == type::fraction) {
    std::string magnitude = R"((0|[1-9]\d*))";
    if (types != type::integer) magnitude += types == type::fraction ? R"(\.\d*[1-9])" : R"((\.\d+)?)";
    return {restricted(*this, magnitude, budget), {.max = 15}};
  }
  const bool is_whole = types == type::integer;
  if (!minimum && !maximum) {
    const std::string rest = is_whole ? "" : R"((\.\d{1,17})?([eE][+-]?\d\d?)?)";
    return {regex_automaton(R"(-?(0|[1-9]\d{0,18}))" + rest, budget)};
  }
  const auto with_digits = [&](int whole, int places) {
    const std::string fraction = fmt::format(R"(|(0|[1-9]\d{{0,14}})\.\d{{1,{}}})", places);
    return restricted(*this, fmt::format(R"(0|[1-9]\d{{0,{}}}{})", whole - 1, is_whole ? "" : fraction), budget);
  };
  Automaton texts = with_digits(19, 17);
  return {texts.empty() ? with_digits(308, 340) : std::move(texts)};
}

}  // namespace ingot::grammar
