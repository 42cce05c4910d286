#pragma once

#include <optional>
#include <string>
#include <vector>

#include "text/chat/builtins.hpp"
#include "text/chat/operators.hpp"

namespace ingot::chat {

struct Expression {
  /// The comments list the operands.
  enum class Form {
    constant,
    variable,
    list,         ///< The items.
    tuple,        ///< The items.
    dict,         ///< Keys and values in turn.
    attribute,    ///< The subject.
    item,         ///< The subject and the key.
    slice,        ///< The subject, start, stop and step.
    call,         ///< The callee, then the arguments.
    filter,       ///< The subject, then the arguments.
    test,         ///< The subject, then the arguments.
    keyword,      ///< The value of an argument that is passed by name.
    spread,       ///< The list or dict after `*` or `**` among arguments, which is its name.
    negative,     ///< One.
    positive,     ///< One.
    negation,     ///< One.
    conjunction,  ///< Two.
    disjunction,  ///< Two.
    binary,       ///< Two.
    comparison,   ///< The first value, then for each further link of the chain a `binary` with just its right side.
    conditional,  ///< The value, the condition and perhaps the other value.
    block,        ///< None: it is the text of its statement's body.
  };

  Form form = Form::constant;
  int line = 0;
  int height = 1;
  std::string name;
  Value constant;
  const Builtin* builtin = nullptr;  ///< Of a filter or test. If it is unknown, reaching it is an error.
  BinaryOperator operation = nullptr;
  std::vector<Expression> operands;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  /// The comments list the expressions, then the blocks.
  enum class Form {
    output,       ///< The value; a body, if that has a `block` in it.
    assignment,   ///< The value and the target; a body, if the value has a `block` in it.
    condition,    ///< The conditions; a block for each, and perhaps one for `else`.
    loop,         ///< The target, the items and perhaps a condition; the body and perhaps a block for `else`.
    macro,        ///< Its name, then each parameter as a variable whose operand, if any, is the default; the body.
    leave_loop,   ///< `break`.
    resume_loop,  ///< `continue`.
  };

  Form form = Form::output;
  int line = 0;
  std::vector<Expression> expressions;
  std::vector<Block> blocks;
};

struct Syntax {
  std::string origin;  ///< What errors start with.
  std::string source;
  Block body;
  /// What the top level sets before it reads it. Jinja hides the caller's variables of these names from the start,
  /// even from loops and macros that run earlier.
  std::vector<std::string> hidden_names;
};

}  // namespace ingot::chat
