#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "io/utf8.hpp"
#include "text/grammar/budget.hpp"
#include "text/grammar/char_set.hpp"
#include "text/grammar/count.hpp"

namespace ingot::grammar {

/// What the parsers of regular expressions and of GBNF share: a place in their source, and errors that name it.
class Scanner {
 public:
  Scanner(std::string_view source, std::string_view origin) : source_{source}, rest_{source}, origin_{origin} {
    require(source.size() <= max_source_bytes, "{}: {} bytes is over the limit of {}", origin, source.size(),
            max_source_bytes);
    const std::size_t invalid = find_invalid_utf8(source);
    require(invalid == std::string_view::npos, "{}: not UTF-8 at byte {}", origin, invalid);
  }

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }
  bool sees_one_of(std::string_view bytes) const { return rest_.substr(0, 1).find_first_of(bytes) == 0; }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) {
    if (!take(word)) malformed(fmt::format("expected '{}'", word));
  }

  std::string_view take_while(std::string_view bytes) { return take_bytes(rest_.find_first_not_of(bytes)); }
  std::string_view take_until(std::string_view bytes) { return take_bytes(rest_.find_first_of(bytes)); }

  char32_t take_character() {
    if (at_end()) malformed("unexpected end");
    return take_code_point(rest_);
  }

  char32_t take_hex(std::size_t digits) {
    const std::string_view text = take_bytes(digits);
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
    if (error != std::errc{} || end != text.data() + digits || value > max_code_point) {
      malformed("expected a character's number in hexadecimal");
    }
    return value;
  }

  /// `*`, `+`, `?`, `{2}`, `{2,}`, `{,5}` or `{2,5}`, with any of the `blanks` inside the braces.
  std::optional<Count> take_quantifier(std::string_view blanks = "") {
    if (take("*")) return Count{};
    if (take("+")) return Count{.min = 1};
    if (take("?")) return Count{.max = 1};
    const std::string_view start = rest_;
    if (!take("{")) return std::nullopt;
    const std::optional<std::uint32_t> min = take_number(blanks);
    const std::optional<std::uint32_t> max = take(",") ? take_number(blanks) : min;
    if ((!min && !max) || !take("}")) {
      rest_ = start;
      return std::nullopt;
    }
    const Count count{min.value_or(0), max.value_or(Count::unbounded)};
    if (count.empty()) malformed("a repetition's bounds are out of order");
    return count;
  }

  void check_nesting(int depth) const {
    if (depth > max_nesting) malformed(fmt::format("nested more than {} levels deep", max_nesting));
  }

  [[noreturn]] void malformed(std::string_view problem) const {
    fail(ErrorCode::invalid_argument, "{}: {}, at {}", origin_, problem, place());
  }

  [[noreturn]] void unsupported(std::string_view feature) const {
    fail(ErrorCode::unsupported, "{}: {} is not supported, at {}", origin_, feature, place());
  }

 private:
  std::string_view take_bytes(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::optional<std::uint32_t> take_number(std::string_view blanks) {
    take_while(blanks);
    const std::string_view digits = take_while("0123456789");
    take_while(blanks);
    if (digits.empty()) return std::nullopt;
    std::uint32_t number = Count::unbounded;  // Stays if the digits overflow.
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return std::min(number, Count::unbounded);
  }

  std::string place() const {
    const std::string_view read = source_.substr(0, source_.size() - rest_.size());
    if (source_.find('\n') == std::string_view::npos) return fmt::format("byte {}", read.size());
    return fmt::format("line {}, column {}", std::ranges::count(read, '\n') + 1, read.size() - read.rfind('\n'));
  }

  std::string_view source_;
  std::string_view rest_;
  std::string_view origin_;
};

}  // namespace ingot::grammar
