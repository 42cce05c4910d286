#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "text/chat/lexer.hpp"
#include "text/chat/syntax.hpp"

namespace ingot::chat {

/// A cursor over tokens that reads expressions, by Jinja's precedence. `line` is kept at that of the next token.
class ExpressionParser {
 public:
  ExpressionParser(std::vector<Token> tokens, int& line) : tokens_{std::move(tokens)}, line_{line} {}

  const Token& peek(std::size_t ahead = 0) const;
  const Token& next();
  const Token& expect(Token::Kind kind, std::string_view wanted);

  // These match a name or a symbol.
  bool at(std::string_view text, std::size_t ahead = 0) const;
  bool accept(std::string_view text);
  void expect(std::string_view text);

  [[noreturn]] void reject(std::string_view wanted) const;
  [[nodiscard]] Nesting nest() { return {depth_, max_syntax_depth}; }

  Expression expression();

  /// Expressions with commas between them, or just one. In `if` and `for` they cannot be conditional.
  Expression tuple(bool conditional = true);

  Expression variable();

  /// From the filter's name on.
  Expression filter(Expression subject);

 private:
  using Form = Expression::Form;

  Expression start(Form form) const { return {.form = form, .line = line_}; }
  Expression start(Form form, Expression first_operand) const;
  Expression constant(Value value) const { return {.line = line_, .constant = std::move(value)}; }

  Expression disjunction();
  Expression conjunction();
  Expression negation();
  Expression comparison();
  Expression binary(std::size_t level);
  Expression unary(bool with_filters);
  Expression primary();
  Expression literal();
  Expression collection(Form form, std::string_view closing);
  Expression postfix(Expression subject);
  Expression subscript(Expression subject);
  Expression test(Expression subject);
  Expression with_arguments(Expression call);
  std::string_view accept_comparison();

  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  int& line_;
  int depth_ = 0;
};

/// Throws Error (bad_file) if that makes the tree too high.
void add_operand(Expression& parent, Expression operand);

}  // namespace ingot::chat
