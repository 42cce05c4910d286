#include "text/chat/lexer.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/fail.hpp"
#include "io/utf8.hpp"
#include "text/chat/builtins.hpp"
#include "text/chat/strings.hpp"

namespace ingot::chat {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// Every line ends in \n, and the last in nothing.
std::string normalize_newlines(std::string_view source) {
  std::string result;
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (source.substr(i, 2) != "\r\n") result += source[i] == '\r' ? '\n' : source[i];
  }
  if (result.ends_with('\n')) result.pop_back();
  return result;
}

// The length of what stands before the "%}" or "-%}" of a tag that holds just `word`, or 0 if `rest` starts otherwise.
std::size_t match_lone_word(std::string_view rest, std::string_view word) {
  if (!rest.starts_with("{%")) return 0;
  std::string_view inside = strip(rest.substr(rest.size() > 2 && is_among(rest[2], "+-") ? 3 : 2), Side::left);
  if (!inside.starts_with(word)) return 0;
  inside = strip(inside.substr(word.size()), Side::left);
  const bool closes = inside.starts_with("%}") || inside.starts_with("-%}") || inside.starts_with("+%}");
  return closes ? rest.size() - inside.size() : 0;
}

class Lexer {
 public:
  Lexer(std::string_view source, int& line) : source_{normalize_newlines(source)}, rest_{source_}, line_{line} {}

  std::vector<Token> run() {
    while (!rest_.empty()) {
      std::size_t tag = 0;
      while (tag < rest_.size() && (peek(tag) != '{' || !is_among(peek(tag + 1), "{%#"))) ++tag;
      read_data(tag);
      if (rest_.empty()) break;
      if (const std::size_t length = match_lone_word(rest_, "raw"); length > 0) {
        read_raw(length);
      } else {
        peek(1) == '#' ? skip_comment() : read_tag();
      }
    }
    emit(Token::Kind::end, "");
    return std::move(tokens_);
  }

 private:
  char peek(std::size_t offset = 0) const { return offset < rest_.size() ? rest_[offset] : '\0'; }
  char previous() const { return rest_.size() == source_.size() ? '\n' : source_[source_.size() - rest_.size() - 1]; }
  void emit(Token::Kind kind, std::string_view text) { tokens_.push_back({kind, std::string{text}, line_}); }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take_if(std::string_view prefix) { return rest_.starts_with(prefix) && !take(prefix.size()).empty(); }
  void skip_spaces() { take(rest_.size() - strip(rest_, Side::left).size()); }
  void skip_opening() { take(is_among(peek(2), "+-") ? 3 : 2); }

  // Up to the tag at `length`, or the end.
  void read_data(std::size_t length) {
    std::string_view data = rest_.substr(0, length);
    if (peek(length + 2) == '-') {
      data = strip(data, Side::right);
    } else if (is_among(peek(length + 1), "%#") && peek(length + 2) != '+') {
      const std::size_t line_start = data.rfind('\n') + 1;
      if ((line_start > 0 || previous() == '\n') && strip(data.substr(line_start), Side::left).empty())
        data = data.substr(0, line_start);
    }
    if (!data.empty()) emit(Token::Kind::data, data);
    take(length);
  }

  // Takes "%}", "#}" or "}}", with its sign and the white space that it removes.
  bool take_closing(char kind) {
    const char sign = peek() == '-' || (peek() == '+' && kind != '}') ? peek() : '\0';
    const std::size_t start = sign == '\0' ? 0 : 1;
    if (peek(start) != kind || peek(start + 1) != '}') return false;
    take(start + 2);
    if (sign == '-') skip_spaces();
    if (sign == '\0' && kind != '}') take_if("\n");
    return true;
  }

  void skip_comment() {
    skip_opening();
    if (rest_.find("#}") == std::string_view::npos) fail(ErrorCode::bad_file, "the comment is not closed");
    while (!take_closing('#')) take(1);
  }

  void read_raw(std::size_t opening) {
    take(opening);
    if (!take_if("%}")) take_closing('%');
    std::size_t end = 0;
    while (match_lone_word(rest_.substr(end), "endraw") == 0) {
      if (++end > rest_.size()) fail(ErrorCode::bad_file, "'raw' has no 'endraw'");
    }
    read_data(end);
    take(match_lone_word(rest_, "endraw"));
    take_closing('%');
  }

  void read_tag() {
    const bool is_block = peek(1) == '%';
    emit(is_block ? Token::Kind::open_block : Token::Kind::open_output, is_block ? "{%" : "{{");
    skip_opening();
    open_braces_ = 0;
    for (skip_spaces(); open_braces_ > 0 || !take_closing(is_block ? '%' : '}'); skip_spaces()) {
      if (rest_.empty()) fail(ErrorCode::bad_file, "the template ends inside a tag");
      read_token();
    }
    tokens_.push_back({Token::Kind::close, is_block ? "%}" : "}}", tokens_.back().line});
  }

  void read_token() {
    if (is_digit(peek())) {
      read_numeral();
    } else if (is_in_name(peek())) {
      emit(Token::Kind::name, take(std::ranges::find_if_not(rest_, is_in_name) - rest_.begin()));
    } else if (is_among(peek(), "'\"")) {
      read_string();
    } else {
      read_symbol();
    }
  }

  void read_numeral() {
    const auto digits_from = [&](std::size_t end) {
      while (is_digit(peek(end)) || (peek(end) == '_' && is_digit(peek(end + 1)))) ++end;
      return end;
    };
    if (peek() == '0' && is_among(peek(1), "xXoObB")) refuse_builtin("number prefix", rest_.substr(0, 2));
    std::size_t end = digits_from(0);
    if (previous() != '.') {  // In rows.0.1 they are indices.
      if (peek(end) == '.' && is_digit(peek(end + 1))) end = digits_from(end + 1);
      const std::size_t exponent = end + (is_among(peek(end + 1), "+-") ? 2 : 1);
      if (is_among(peek(end), "eE") && is_digit(peek(exponent))) end = digits_from(exponent);
    }
    emit(Token::Kind::number, take(end));
  }

  void read_symbol() {
    for (const std::string_view symbol : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (!take_if(symbol)) continue;
      emit(Token::Kind::symbol, symbol);
      return;
    }
    const std::string_view symbol = first_character(rest_);
    if (symbol.size() > 1) refuse_builtin("character", symbol);
    if (!is_among(peek(), "+-*/%~[](){}<>=.:|,")) fail(ErrorCode::bad_file, "unexpected '{}'", symbol);
    if (peek() == '{') ++open_braces_;
    if (peek() == '}') --open_braces_;
    emit(Token::Kind::symbol, take(1));
  }

  void read_string() {
    const int first_line = line_;
    const std::string_view quote = take(1);
    std::string value;
    while (!take_if(quote)) {
      if (rest_.empty()) fail(ErrorCode::bad_file, "the string of line {} is not closed", first_line);
      if (take_if("\\")) {
        read_escape(value);
      } else {
        value += take(1);
      }
    }
    tokens_.push_back({Token::Kind::string, std::move(value), first_line});
  }

  void read_escape(std::string& value) {
    constexpr std::string_view letters = "\\'\"abfnrtv";
    constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
    if (is_among(peek(), letters)) {
      value += meanings[letters.find(take(1))];
    } else if (take_if("x")) {
      read_code_point(value, 2, 16);
    } else if (take_if("u")) {
      read_code_point(value, 4, 16);
    } else if (take_if("U")) {
      read_code_point(value, 8, 16);
    } else if (is_among(peek(), "01234567")) {
      const std::string_view digits = rest_.substr(0, 3);
      read_code_point(value, std::min(digits.find_first_not_of("01234567"), digits.size()), 8);
    } else if (peek() == 'N' || static_cast<unsigned char>(peek()) > 0x7F) {
      refuse_builtin("escape", fmt::format("\\{}", first_character(rest_)));
    } else if (!take_if("\n")) {
      value += '\\';
    }
  }

  void read_code_point(std::string& value, std::size_t count, int base) {
    const std::string_view digits = take(count);
    std::uint32_t code_point = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code_point, base).ptr;
    if (std::cmp_not_equal(end - digits.data(), count) || code_point > 0x10FFFF)
      fail(ErrorCode::bad_file, "an escape in a string is malformed");
    if (code_point >= 0xD800 && code_point <= 0xDFFF) refuse_builtin("surrogate", digits);
    append_code_point(value, code_point);
  }

  std::string source_;
  std::string_view rest_;
  int& line_;
  int open_braces_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> read_tokens(std::string_view source, int& line) { return Lexer{source, line}.run(); }

}  // namespace ingot::chat
