#include "text/chat/expression_parser.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "text/chat/numbers.hpp"

namespace ingot::chat {

void add_operand(Expression& parent, Expression operand) {
  parent.height = std::max(parent.height, operand.height + 1);
  Nesting::check(parent.height, max_expression_height);
  parent.operands.push_back(std::move(operand));
}

const Token& ExpressionParser::peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& ExpressionParser::next() {
  const Token& token = peek();
  ++position_;
  line_ = peek().line;
  return token;
}

const Token& ExpressionParser::expect(Token::Kind kind, std::string_view wanted) {
  if (peek().kind != kind) reject(wanted);
  return next();
}

bool ExpressionParser::at(std::string_view text, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == Token::Kind::name || token.kind == Token::Kind::symbol) && token.text == text;
}

bool ExpressionParser::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

void ExpressionParser::expect(std::string_view text) {
  if (!accept(text)) reject(fmt::format("'{}'", text));
}

void ExpressionParser::reject(std::string_view wanted) const {
  if (peek().kind == Token::Kind::end) fail(ErrorCode::bad_file, "expected {}, found the end", wanted);
  fail(ErrorCode::bad_file, "expected {}, found '{:.40}'", wanted, peek().text);
}

Expression ExpressionParser::start(Form form, Expression first_operand) const {
  Expression result = start(form);
  add_operand(result, std::move(first_operand));
  return result;
}

Expression ExpressionParser::tuple(bool conditional) {
  const auto item = [&] { return conditional ? expression() : disjunction(); };
  Expression result = item();
  if (!at(",")) return result;
  result = start(Form::tuple, std::move(result));
  while (accept(",") && peek().kind != Token::Kind::close && !at(")")) add_operand(result, item());
  return result;
}

Expression ExpressionParser::expression() {
  const Nesting nesting = nest();
  Expression result = disjunction();
  while (accept("if")) {
    result = start(Form::conditional, std::move(result));
    add_operand(result, disjunction());
    if (accept("else")) add_operand(result, expression());
  }
  return result;
}

Expression ExpressionParser::disjunction() {
  Expression result = conjunction();
  while (accept("or")) {
    result = start(Form::disjunction, std::move(result));
    add_operand(result, conjunction());
  }
  return result;
}

Expression ExpressionParser::conjunction() {
  Expression result = negation();
  while (accept("and")) {
    result = start(Form::conjunction, std::move(result));
    add_operand(result, negation());
  }
  return result;
}

Expression ExpressionParser::negation() {
  if (!accept("not")) return comparison();
  const Nesting nesting = nest();
  return start(Form::negation, negation());
}

std::string_view ExpressionParser::accept_comparison() {
  for (const std::string_view spelling : {"==", "!=", "<", "<=", ">", ">=", "in"}) {
    if (accept(spelling)) return spelling;
  }
  return at("in", 1) && accept("not") && accept("in") ? "not in" : "";
}

Expression ExpressionParser::comparison() {
  Expression result = binary(0);
  std::string_view spelling = accept_comparison();
  if (!spelling.empty()) result = start(Form::comparison, std::move(result));
  for (; !spelling.empty(); spelling = accept_comparison()) {
    Expression link = start(Form::binary, binary(0));
    link.operation = find_operator(spelling);
    add_operand(result, std::move(link));
  }
  return result;
}

// All group to the left: unlike Python's, even `**`.
Expression ExpressionParser::binary(std::size_t level) {
  static constexpr auto levels =
      std::to_array<std::array<std::string_view, 4>>({{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}});
  const auto operand = [&] { return level + 1 < levels.size() ? binary(level + 1) : unary(true); };
  Expression result = operand();
  while (peek().kind == Token::Kind::symbol && std::ranges::count(levels[level], peek().text) > 0) {
    result = start(Form::binary, std::move(result));
    result.operation = find_operator(next().text);
    add_operand(result, operand());
  }
  return result;
}

Expression ExpressionParser::unary(bool with_filters) {
  Expression result;
  if (at("-") || at("+")) {
    const Nesting nesting = nest();
    result = start(next().text == "-" ? Form::negative : Form::positive);
    add_operand(result, unary(false));
  } else {
    result = postfix(primary());
  }
  while (with_filters) {
    if (accept("|")) {
      result = filter(std::move(result));
    } else if (accept("is")) {
      result = test(std::move(result));
    } else if (at("(")) {
      result = with_arguments(start(Form::call, std::move(result)));
    } else {
      break;
    }
  }
  return result;
}

Expression ExpressionParser::primary() {
  if (accept("[")) return collection(Form::list, "]");
  if (accept("{")) return collection(Form::dict, "}");
  if (!accept("(")) return literal();
  Expression result = at(")") ? start(Form::tuple) : tuple();
  expect(")");
  return result;
}

Expression ExpressionParser::literal() {
  if (accept("true") || accept("True")) return constant(Value::boolean(true));
  if (accept("false") || accept("False")) return constant(Value::boolean(false));
  if (accept("none") || accept("None")) return constant(Value::none());
  if (peek().kind == Token::Kind::name) return variable();
  if (peek().kind == Token::Kind::number) {
    const std::optional<Value> number = read_number(peek().text);
    if (!number) reject("a number");
    next();
    return constant(*number);
  }
  Text text{expect(Token::Kind::string, "an expression").text};
  while (peek().kind == Token::Kind::string) text.append(next().text);
  return constant(Value{std::move(text)});
}

Expression ExpressionParser::variable() {
  Expression result = start(Form::variable);
  result.name = expect(Token::Kind::name, "a name").text;
  return result;
}

Expression ExpressionParser::collection(Form form, std::string_view closing) {
  Expression result = start(form);
  while (!accept(closing)) {
    add_operand(result, expression());
    if (form == Form::dict) {
      expect(":");
      add_operand(result, expression());
    }
    if (!at(closing)) expect(",");
  }
  return result;
}

Expression ExpressionParser::postfix(Expression subject) {
  while (true) {
    if (at("(")) {
      subject = with_arguments(start(Form::call, std::move(subject)));
    } else if (accept("[")) {
      subject = subscript(std::move(subject));
    } else if (!accept(".")) {
      return subject;
    } else if (peek().kind == Token::Kind::number) {
      subject = start(Form::item, std::move(subject));
      add_operand(subject, literal());
    } else {
      subject = start(Form::attribute, std::move(subject));
      subject.name = variable().name;
    }
  }
}

Expression ExpressionParser::subscript(Expression subject) {
  Expression result = start(Form::item, std::move(subject));
  const auto bound = [&] { return at(":") || at("]") ? constant(Value::none()) : expression(); };
  add_operand(result, at(":") ? bound() : expression());
  if (accept(":")) {
    result.form = Form::slice;
    add_operand(result, bound());
    add_operand(result, accept(":") ? bound() : constant(Value::none()));
  } else if (const Value& key = result.operands[1].constant; key.is(Kind::string)) {
    result.name = key.as_bytes();  // For the error, should it be undefined.
  }
  if (at(",")) fail(ErrorCode::unsupported, "a tuple as a subscript is not supported");
  expect("]");
  return result;
}

Expression ExpressionParser::filter(Expression subject) {
  Expression result = start(Form::filter, std::move(subject));
  result.name = variable().name;
  result.builtin = find_filter(result.name);
  return at("(") ? with_arguments(std::move(result)) : std::move(result);
}

Expression ExpressionParser::test(Expression subject) {
  Expression result = start(Form::test, std::move(subject));
  const bool negated = accept("not");
  result.name = variable().name;
  result.builtin = find_test(result.name);
  const Token::Kind kind = peek().kind;
  if (at("(")) {
    result = with_arguments(std::move(result));
  } else if (kind == Token::Kind::string || kind == Token::Kind::number || at("[") || at("{") ||
             (kind == Token::Kind::name && !at("else") && !at("or") && !at("and"))) {
    add_operand(result, postfix(primary()));
  }
  return negated ? start(Form::negation, std::move(result)) : std::move(result);
}

Expression ExpressionParser::with_arguments(Expression call) {
  expect("(");
  while (!accept(")")) {
    if (at("*") || at("**")) {
      Expression spread = start(Form::spread);
      spread.name = next().text;
      add_operand(spread, expression());
      add_operand(call, std::move(spread));
    } else if (at("=", 1)) {
      Expression keyword = variable();
      keyword.form = Form::keyword;
      next();
      add_operand(keyword, expression());
      add_operand(call, std::move(keyword));
    } else {
      add_operand(call, expression());
    }
    if (!at(")")) expect(",");
  }
  return call;
}

}  // namespace ingot::chat
