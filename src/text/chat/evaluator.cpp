#include "text/chat/evaluator.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "base/fail.hpp"
#include "text/chat/loop.hpp"
#include "text/chat/printing.hpp"

namespace ingot::chat {
namespace {

class Scope;

// Those that have not ended, oldest first.
struct LiveScopes {
  std::vector<Scope*> stack;
  std::int64_t next_number = 0;
};

// The variables of the top level, a macro's call, one pass of a loop or a captured block. An `if` has none of its own.
class Scope {
 public:
  Scope(LiveScopes& live, const Scope* outer) : parent{outer}, number{live.next_number++}, live_{live} {
    Budget::spend();
    live_.stack.push_back(this);
  }
  ~Scope() { live_.stack.pop_back(); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  void set(std::string_view name, Value value) {
    Budget::spend_on_scan(name.size());
    variables.insert_or_assign(name, std::move(value));
  }

  const Scope* parent;
  std::int64_t number;
  std::map<std::string_view, Value> variables;
  Loop* loop = nullptr;
  bool is_call = false;

 private:
  LiveScopes& live_;
};

void spread(const Value& value, List& positional) {
  const Value items = iterate(value);
  for (const Value& item : items.as_list()) positional.push(item);
}

void spread(const Value& value, Dict& named) {
  if (!value.is(Kind::dict)) value.reject("a dict");
  for (const auto& [name, item] : value.as_dict()) {
    if (named.find(name.as_bytes())) fail(ErrorCode::bad_file, "the argument '{:.80}' is given twice", name.as_bytes());
    named.set(name, item);
  }
}

// Where a template is, for the message of an error.
struct Place {
  int line = 1;
  std::vector<const Dict*> items;  // Of the loops that are running; null for what is no dict. They are only compared.
};

class Evaluator {
 public:
  Evaluator(const Dict& variables, const LoopMemory& earlier, LoopMemory* memory, Place& place)
      : variables_{variables}, earlier_{earlier}, memory_{memory}, line_{place.line}, items_{place.items} {}

  Text run(const Syntax& syntax) {
    Scope top{live_, nullptr};
    for (const std::string& name : syntax.hidden_names) top.set(name, Value::undefined(name));
    Text output;
    run(syntax.body, top, output);
    return output;
  }

 private:
  using Form = Expression::Form;
  enum class Flow { onward, leave_loop, resume_loop };

  Flow run(const Block& block, Scope& scope, Text& output) {
    const Nesting nesting{depth_, max_evaluation_depth};
    for (const Statement& statement : block) {
      line_ = statement.line;
      Budget::spend();
      if (const Flow flow = run(statement, scope, output); flow != Flow::onward) return flow;
    }
    return Flow::onward;
  }

  Flow run(const Statement& statement, Scope& scope, Text& output) {
    switch (statement.form) {
      case Statement::Form::output:
      case Statement::Form::assignment: return run_expression(statement, scope, output);
      case Statement::Form::condition: return run_condition(statement, scope, output);
      case Statement::Form::loop: return run_loop(statement, scope, output);
      case Statement::Form::leave_loop: return Flow::leave_loop;
      case Statement::Form::resume_loop: return Flow::resume_loop;
      case Statement::Form::macro: scope.set(statement.expressions[0].name, Value::macro(statement, scope.number));
    }
    return Flow::onward;
  }

  Flow run_expression(const Statement& statement, Scope& scope, Text& output) {
    if (!statement.blocks.empty()) {
      Scope inner{live_, &scope};
      Text body;
      if (const Flow flow = run(statement.blocks[0], inner, body); flow != Flow::onward) return flow;
      block_text_ = Value{std::move(body)};
    }
    const Value value = evaluate(statement.expressions[0], scope);
    statement.form == Statement::Form::output ? print(output, value) : assign(statement.expressions[1], value, scope);
    return Flow::onward;
  }

  Flow run_condition(const Statement& statement, Scope& scope, Text& output) {
    std::size_t branch = 0;
    while (branch < statement.expressions.size() && !evaluate(statement.expressions[branch], scope).is_true()) ++branch;
    return branch < statement.blocks.size() ? run(statement.blocks[branch], scope, output) : Flow::onward;
  }

  Flow run_loop(const Statement& statement, Scope& scope, Text& output) {
    const Nesting nesting{depth_, max_evaluation_depth};
    const Expression& target = statement.expressions[0];
    const std::function<bool(const Value&)> keeps = [&](const Value& item) {
      Scope trial{live_, &scope};
      assign(target, item, trial);
      return evaluate(statement.expressions[2], trial).is_true();
    };
    const Value items = iterate(evaluate(statement.expressions[1], scope));
    const bool has_condition = statement.expressions.size() > 2;
    Loop loop{items, has_condition ? keeps : nullptr};

    const bool is_remembered = memory_ != nullptr && scope.parent == nullptr && !has_condition;
    const std::size_t start = output.size();
    // Jinja runs `else` even after passes that all ended in `break` or `continue`.
    bool finished_a_pass = is_remembered && resume(statement, items, loop, scope, output);
    while (loop.advance()) {
      if (is_remembered && loop.is_last() && !loop.has_told_size()) {
        remember(statement, output.slice(start, output.size()), finished_a_pass);
      }
      Scope pass{live_, &scope};
      pass.loop = &loop;
      assign(target, loop.current(), pass);
      items_.push_back(loop.current().is(Kind::dict) ? &loop.current().as_dict() : nullptr);
      const Flow flow = run(statement.blocks[0], pass, output);
      items_.pop_back();
      if (flow == Flow::leave_loop) break;
      finished_a_pass = finished_a_pass || flow == Flow::onward;
    }
    if (is_remembered) passes_.reset();
    if (finished_a_pass || statement.blocks.size() == 1) return Flow::onward;
    Scope otherwise{live_, &scope};
    return run(statement.blocks[1], otherwise, output);
  }

  // Starts to note a loop's passes, after any that the rendering before has made. Returns whether one of those
  // finished.
  bool resume(const Statement& statement, const Value& items, Loop& loop, const Scope& top, Text& output) {
    const auto known = earlier_.find(&statement);
    const auto outside = [&](const std::string& name) { return look_up(name, top).value; };
    const bool holds = known != earlier_.end() && known->second.hold_for(items, outside);
    Passes& passes = passes_.emplace(holds ? known->second : Passes{});
    if (holds) loop.skip(passes.items.as_list().size() - 1);
    output.append(passes.output);
    passes.items = items;
    return passes.has_finished_one;
  }

  void remember(const Statement& statement, Text output, bool has_finished_one) {
    if (!passes_) return;
    passes_->output = std::move(output);
    passes_->has_finished_one = has_finished_one;
    memory_->emplace(&statement, *std::move(passes_));
    passes_.reset();
  }

  void assign(const Expression& target, const Value& value, Scope& scope) {
    Budget::spend();
    if (target.form == Form::variable) {
      scope.set(target.name, value);
    } else if (target.form == Form::attribute) {
      const Value space = evaluate(target.operands[0], scope);
      if (!space.is(Kind::space)) space.reject("a namespace");
      spaces_.at(&space.as_dict())->set(target.name, value);
    } else {
      const Value all = iterate(value);
      const List& items = all.as_list();
      if (items.size() != target.operands.size())
        fail(ErrorCode::bad_file, "expected {} values to unpack, found {}", target.operands.size(), items.size());
      for (std::size_t i = 0; i < items.size(); ++i) assign(target.operands[i], items[i], scope);
    }
  }

  Value evaluate(const Expression& expression, const Scope& scope) {
    const Nesting nesting{depth_, max_evaluation_depth};
    Budget::spend();
    switch (expression.form) {
      case Form::constant: return expression.constant;
      case Form::variable: return read(expression.name, scope);
      case Form::block: return block_text_;
      case Form::keyword:
      case Form::spread: return evaluate(expression.operands[0], scope);
      case Form::call:
      case Form::filter:
      case Form::test: return evaluate_call(expression, scope);
      case Form::conjunction:
      case Form::disjunction:
      case Form::conditional: return evaluate_choice(expression, scope);
      case Form::comparison: return evaluate_comparison(expression, scope);
      default: break;
    }
    if (passes_ && expression.form == Form::item && expression.operands[0].form == Form::variable) {
      return evaluate_item_of_variable(expression, scope);
    }
    if (const std::size_t count = expression.operands.size(); count <= 2) {  // Most have, and so need no allocation.
      std::array<Value, 2> few;
      for (std::size_t i = 0; i < count; ++i) few[i] = evaluate(expression.operands[i], scope);
      return combine(expression, std::span{few}.first(count));
    }
    std::vector<Value>
        operands;  // Not reserved: a long list in a recursion would hold memory that no step has paid for.
    std::ranges::transform(expression.operands, std::back_inserter(operands),
                           [&](const Expression& operand) { return evaluate(operand, scope); });
    return combine(expression, operands);
  }

  // The forms that need all their operands.
  Value combine(const Expression& expression, std::span<const Value> operands) {
    line_ = expression.line;
    switch (expression.form) {
      case Form::binary: return expression.operation(operands[0], operands[1]);
      case Form::negation: return Value::boolean(!operands[0].is_true());
      case Form::negative: return negate(operands[0]);
      case Form::positive: return negate(negate(operands[0]));
      case Form::slice: return get_slice(operands[0], operands[1], operands[2], operands[3]);
      case Form::attribute:
      case Form::item: return select(expression, operands);
      case Form::dict: {
        Dict entries;
        for (std::size_t i = 0; i < operands.size(); i += 2) entries.set(operands[i], operands[i + 1]);
        return Value{std::move(entries)};
      }
      default: {
        List items;
        for (const Value& item : operands) items.push(item);
        return Value{std::move(items), expression.form == Form::tuple ? Kind::tuple : Kind::list};
      }
    }
  }

  Value select(const Expression& expression, std::span<const Value> operands) {
    const Value& subject = operands[0];
    const std::string& name = expression.name;
    Value found;
    if (subject.is(Kind::loop) && !name.empty()) {
      found = scope_of(subject).loop->attribute(name);
    } else {
      found = expression.form == Form::item ? get_item(subject, operands[1]) : get_attribute(subject, name);
    }
    return found.is(Kind::undefined) ? Value::undefined(name) : found;
  }

  Value evaluate_choice(const Expression& expression, const Scope& scope) {
    const std::vector<Expression>& operands = expression.operands;
    if (expression.form == Form::conditional) {
      if (evaluate(operands[1], scope).is_true()) return evaluate(operands[0], scope);
      return operands.size() > 2 ? evaluate(operands[2], scope) : Value{};
    }
    const Value first = evaluate(operands[0], scope);
    return first.is_true() == (expression.form == Form::disjunction) ? first : evaluate(operands[1], scope);
  }

  Value evaluate_comparison(const Expression& expression, const Scope& scope) {
    Value left = evaluate(expression.operands[0], scope);
    for (const Expression& link : std::span{expression.operands}.subspan(1)) {
      Value right = evaluate(link.operands[0], scope);
      line_ = link.line;
      if (!link.operation(left, right).is_true()) return Value::boolean(false);
      left = std::move(right);
    }
    return Value::boolean(true);
  }

  Value evaluate_call(const Expression& expression, const Scope& scope) {
    const Value first = evaluate(expression.operands[0], scope);
    List positional;
    Dict named;
    for (const Expression& argument : std::span{expression.operands}.subspan(1)) {
      const Value value = evaluate(argument, scope);
      if (argument.form == Form::spread) {
        argument.name == "*" ? spread(value, positional) : spread(value, named);
      } else {
        argument.form == Form::keyword ? named.set(argument.name, value) : positional.push(value);
      }
    }
    line_ = expression.line;
    Arguments arguments{std::move(positional), std::move(named)};
    if (expression.form == Form::call)
      return first.is(Kind::macro) ? call_macro(first, arguments) : call_builtin(first, arguments);
    if (!expression.builtin) refuse_builtin(expression.form == Form::filter ? "filter" : "test", expression.name);
    return (*expression.builtin)(first, std::move(arguments));
  }

  Value call_builtin(const Value& callee, Arguments& arguments) {
    if (callee.is(Kind::method)) return call_method(callee.method(), std::move(arguments));
    if (!callee.is(Kind::function)) callee.reject("something to call");
    Value result = callee.builtin()({}, std::move(arguments));
    if (callee.builtin().name != "namespace") return result;
    spaces_charge_.add(2 * sizeof(Dict));
    auto space = std::make_unique<Dict>(result.as_dict());
    const Dict* address = space.get();
    spaces_.emplace(address, std::move(space));
    return Value::space(*address);
  }

  Value call_macro(const Value& macro, Arguments& arguments) {
    const Nesting nesting{depth_, max_evaluation_depth};
    const Statement& definition = macro.definition();
    Scope call{live_, &scope_of(macro)};
    call.is_call = true;
    for (const Expression& parameter : std::span{definition.expressions}.subspan(1)) {
      Budget::spend();
      const std::optional<Value> given = arguments.take_if_given(parameter.name);
      call.set(parameter.name, given.value_or(Value::undefined(parameter.name)));
      if (!given && !parameter.operands.empty()) call.set(parameter.name, evaluate(parameter.operands[0], call));
    }
    arguments.check_all_taken(definition.expressions[0].name);
    const int line = line_;
    Text output;
    run(definition.blocks[0], call, output);
    line_ = line;
    return Value{std::move(output)};
  }

  struct Variable {
    Value value;
    bool is_of_top_level;  // Or given by the caller, or by Jinja.
  };

  Variable look_up(const std::string& name, const Scope& innermost) const {
    for (const Scope* scope = &innermost; scope; scope = scope->parent) {
      Budget::spend_on_scan(name.size());
      const auto found = scope->variables.find(name);
      if (found != scope->variables.end()) return {found->second, scope->parent == nullptr};
      if (scope->loop && name == "loop") return {Value::loop(scope->number), false};
      if (scope->is_call && (name == "varargs" || name == "kwargs")) refuse_builtin("variable", name);
    }
    if (const Value* given = variables_.find(name)) return {*given, true};
    const Builtin* function = find_function(name);
    return {function ? Value::function(*function) : Value::undefined(name), true};
  }

  Value read(const std::string& name, const Scope& scope) {
    Variable variable = look_up(name, scope);
    if (passes_ && variable.is_of_top_level) passes_->note(name, variable.value);
    return std::move(variable.value);
  }

  // A pass that reads `messages[0]` does not depend on the messages that come later.
  Value evaluate_item_of_variable(const Expression& expression, const Scope& scope) {
    const std::string& name = expression.operands[0].name;
    const auto [subject, is_of_top_level] = look_up(name, scope);
    const Value key = evaluate(expression.operands[1], scope);
    const bool is_index = subject.is(Kind::list) && key.is(Kind::integer) && key.as_integer() >= 0 &&
                          std::cmp_less(key.as_integer(), subject.as_list().size());
    if (passes_ && is_of_top_level) {
      passes_->note(name, subject, is_index ? std::optional<std::size_t>{key.as_integer()} : std::nullopt);
    }
    return combine(expression, std::array{subject, key});
  }

  const Scope& scope_of(const Value& value) const {
    const auto found = std::ranges::lower_bound(live_.stack, value.scope(), {}, &Scope::number);
    if (found == live_.stack.end() || (*found)->number != value.scope())
      fail(ErrorCode::unsupported, "using {} after the end of its block is not supported", value.type_name());
    return **found;
  }

  const Dict& variables_;
  const LoopMemory& earlier_;
  LoopMemory* memory_;
  std::optional<Passes> passes_;  // Of the running loop of the top level, while they are being noted.
  int& line_;
  std::vector<const Dict*>& items_;
  int depth_ = 0;
  LiveScopes live_;
  std::map<const Dict*, std::unique_ptr<Dict>> spaces_;  // Kept to the end, since they may hold each other.
  Charge spaces_charge_;
  Value block_text_;  // It is the first operand that its statement evaluates, so one is enough.
};

std::string name_of_message(const Place& place, const Dict& variables) {
  const Value* messages = variables.find("messages");
  if (!messages) return "";
  const List& list = messages->as_list();
  for (const Dict* item : std::views::reverse(place.items)) {
    const auto found = std::ranges::find(list, item, [](const Value& message) { return &message.as_dict(); });
    if (found != list.end()) return fmt::format(" (at message {})", found - list.begin() + 1);
  }
  return "";
}

}  // namespace

Text evaluate(const Syntax& syntax, const Dict& variables, const LoopMemory& earlier, LoopMemory* memory) {
  Place place;
  try {
    return Evaluator{variables, earlier, memory, place}.run(syntax);
  } catch (const Error& error) {
    const bool refuses = error.code() == ErrorCode::invalid_argument;
    fail(error.code(), "{}, line {}{}: {}{}", syntax.origin, place.line, refuses ? ", refuses the messages" : "",
         error.what(), name_of_message(place, variables));
  }
}

}  // namespace ingot::chat
