#include "text/chat/parser.hpp"

#include <algorithm>
#include <initializer_list>
#include <set>

#include "base/fail.hpp"
#include "text/chat/expression_parser.hpp"
#include "text/chat/json_reader.hpp"

namespace ingot::chat {
namespace {

class StatementParser {
 public:
  StatementParser(std::string_view source, int& line) : input_{read_tokens(source, line), line}, line_{line} {
    line_ = 1;
  }

  // Stops inside the tag that starts with one of `ends`; without any, at the end.
  Block block(std::initializer_list<std::string_view> ends = {}) {
    const Nesting nesting = input_.nest();
    Block statements;
    while (input_.peek().kind != Token::Kind::end) {
      const Token& token = input_.next();
      const bool is_tag = token.kind == Token::Kind::open_block;
      if (is_tag && std::ranges::any_of(ends, [&](std::string_view end) { return input_.at(end); })) return statements;
      Statement& statement = statements.emplace_back(Statement{.line = token.line});
      if (token.kind == Token::Kind::data) {
        statement.expressions.push_back({.line = token.line, .constant = Value::string(token.text)});
        continue;
      }
      is_tag ? read_statement(statement) : statement.expressions.push_back(input_.tuple());
      input_.expect(Token::Kind::close, "the end of the tag");
    }
    if (ends.size() > 0) input_.reject(fmt::format("'{}'", *ends.begin()));
    return statements;
  }

 private:
  using Form = Statement::Form;

  Block body(std::initializer_list<std::string_view> ends) {
    input_.accept(":");
    input_.expect(Token::Kind::close, "the end of the tag");
    return block(ends);
  }

  // `in_loop` says whether `break` may stand in it.
  Block body_until(std::string_view end, bool in_loop) {
    const bool outer = std::exchange(in_loop_, in_loop);
    Block statements = body({end});
    input_.next();
    in_loop_ = outer;
    return statements;
  }

  void read_statement(Statement& statement) {
    if (input_.accept("if")) {
      read_condition(statement);
    } else if (input_.accept("for")) {
      read_loop(statement);
    } else if (input_.accept("set")) {
      read_assignment(statement);
    } else if (input_.accept("macro")) {
      read_macro(statement);
    } else if (input_.accept("filter")) {
      statement.expressions.push_back(filters(input_.filter(block_text())));
      statement.blocks.push_back(body_until("endfilter", in_loop_));
    } else if (input_.accept("generation")) {
      statement.expressions.push_back(block_text());
      statement.blocks.push_back(body_until("endgeneration", false));
    } else if (input_.at("break") || input_.at("continue")) {
      if (!in_loop_) fail(ErrorCode::bad_file, "'{}' is outside a loop", input_.peek().text);
      statement.form = input_.next().text == "break" ? Form::leave_loop : Form::resume_loop;
    } else {
      const Token& tag = input_.peek();
      if (tag.kind != Token::Kind::name || tag.text.starts_with("end") || input_.at("else") || input_.at("elif"))
        input_.reject("a statement");
      refuse_builtin("statement", tag.text);
    }
  }

  Expression block_text() const { return {.form = Expression::Form::block, .line = line_}; }

  Expression filters(Expression subject) {
    while (input_.accept("|")) subject = input_.filter(std::move(subject));
    return subject;
  }

  Expression single_target() {
    if (input_.accept("(")) {
      const Nesting nesting = input_.nest();
      Expression inner = target();
      input_.expect(")");
      return inner;
    }
    Expression variable = input_.variable();
    if (!input_.accept(".")) return variable;
    Expression attribute = input_.variable();
    attribute.form = Expression::Form::attribute;
    add_operand(attribute, std::move(variable));
    return attribute;
  }

  Expression target() {
    Expression first = single_target();
    if (!input_.at(",")) return first;
    Expression tuple{.form = Expression::Form::tuple, .line = line_};
    add_operand(tuple, std::move(first));
    while (input_.accept(",") && !input_.at(")")) add_operand(tuple, single_target());
    return tuple;
  }

  void read_condition(Statement& statement) {
    statement.form = Form::condition;
    do {
      statement.expressions.push_back(input_.tuple(false));
      statement.blocks.push_back(body({"endif", "elif", "else"}));
    } while (input_.accept("elif"));
    if (input_.next().text == "else") statement.blocks.push_back(body_until("endif", in_loop_));
  }

  void read_loop(Statement& statement) {
    statement.form = Form::loop;
    statement.expressions.push_back(target());
    input_.expect("in");
    statement.expressions.push_back(input_.tuple(false));
    if (input_.accept("if")) statement.expressions.push_back(input_.expression());
    if (input_.at("recursive")) refuse_builtin("kind of loop", "recursive");
    const bool outer = std::exchange(in_loop_, true);
    statement.blocks.push_back(body({"endfor", "else"}));
    in_loop_ = outer;
    if (input_.next().text == "else") statement.blocks.push_back(body_until("endfor", in_loop_));
  }

  void read_assignment(Statement& statement) {
    statement.form = Form::assignment;
    Expression assigned = target();
    const bool has_body = !input_.accept("=");
    statement.expressions.push_back(has_body ? filters(block_text()) : input_.tuple());
    statement.expressions.push_back(std::move(assigned));
    if (has_body) statement.blocks.push_back(body_until("endset", in_loop_));
  }

  void read_macro(Statement& statement) {
    statement.form = Form::macro;
    statement.expressions.push_back(input_.variable());
    input_.expect("(");
    while (!input_.accept(")")) {
      Expression parameter = input_.variable();
      if (input_.accept("=")) add_operand(parameter, input_.expression());
      statement.expressions.push_back(std::move(parameter));
      if (!input_.at(")")) input_.expect(",");
    }
    statement.blocks.push_back(body_until("endmacro", false));
  }

  ExpressionParser input_;
  int& line_;
  bool in_loop_ = false;
};

// As in Jinja, an unknown filter or test under a condition is an error only once it is reached.
void check_builtins(const Expression& expression, int& line) {
  using Form = Expression::Form;
  if (expression.form == Form::conditional) return;
  line = expression.line;
  if ((expression.form == Form::filter || expression.form == Form::test) && !expression.builtin)
    refuse_builtin(expression.form == Form::filter ? "filter" : "test", expression.name);
  for (const Expression& operand : expression.operands) check_builtins(operand, line);
}

void check_builtins(const Block& block, int& line) {
  for (const Statement& statement : block) {
    if (statement.form == Statement::Form::condition) continue;
    for (const Expression& expression : statement.expressions) check_builtins(expression, line);
    for (const Block& inner : statement.blocks) check_builtins(inner, line);
  }
}

// Goes through the statements that run in the top level's own scope.
class HiddenNames {
 public:
  explicit HiddenNames(const Block& top_level) { visit(top_level, false); }

  std::vector<std::string> names;

 private:
  void visit(const Block& block, bool conditional) {
    for (const Statement& statement : block) {
      const std::vector<Expression>& expressions = statement.expressions;
      if (statement.form == Statement::Form::assignment) {
        mention(expressions[0], false);
        mention(expressions[1], !conditional && expressions[1].form != Expression::Form::attribute);
      } else if (statement.form == Statement::Form::loop) {
        mention(expressions[1], false);
      } else if (statement.form != Statement::Form::macro) {
        for (const Expression& expression : expressions) mention(expression, false);
      }
      if (statement.form != Statement::Form::condition) continue;
      for (const Block& branch : statement.blocks) visit(branch, true);
    }
  }

  void mention(const Expression& expression, bool hides) {
    if (expression.form == Expression::Form::variable && mentioned_.insert(expression.name).second && hides)
      names.push_back(expression.name);
    for (const Expression& operand : expression.operands) mention(operand, hides);
  }

  std::set<std::string_view> mentioned_;
};

}  // namespace

Syntax parse(std::string_view source, const std::string& origin) {
  if (source.size() > max_source_bytes)
    fail(ErrorCode::bad_file, "{}: {} bytes is over the limit of {}", origin, source.size(), max_source_bytes);
  check_utf8(source, origin, ErrorCode::bad_file);
  int line = 1;
  try {
    Syntax syntax{.origin = origin, .source = std::string{source}, .body = StatementParser{source, line}.block()};
    check_builtins(syntax.body, line);
    syntax.hidden_names = HiddenNames{syntax.body}.names;
    return syntax;
  } catch (const Error& error) {
    fail(error.code(), "{}, line {}: {}", origin, line, error.what());
  }
}

}  // namespace ingot::chat
