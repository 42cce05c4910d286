#include <map>
#include <string>

#include "text/grammar/builder.hpp"
#include "text/grammar/scanner.hpp"

namespace ingot {
namespace grammar {
namespace {

constexpr std::string_view name_bytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";

// A rule ends where the next begins, so one may go on over several lines.
class GbnfParser {
 public:
  explicit GbnfParser(std::string_view source) : in_{source, "GBNF"} {}

  Grammar parse() {
    for (skip_blanks(in_); !in_.at_end();) {
      const std::string_view name = in_.take_while(name_bytes);
      if (name.empty()) in_.malformed("expected a rule's name");
      skip_blanks(in_);
      in_.expect("::=");
      Rule& rule = named(name);
      if (!is_undefined(rule)) in_.malformed(fmt::format("the rule '{}' is defined twice", name));
      Builder::define(rule, alternatives(0));
    }
    const Rule& root = named("root");
    for (const auto& [name, rule] : rules_) require(!is_undefined(*rule), "GBNF: the rule '{}' is not defined", name);
    return builder_.finish(&root, "GBNF");
  }

 private:
  static bool is_undefined(const Rule& rule) { return rule.states[0].edges.empty(); }

  static void skip_blanks(Scanner& in) {
    for (in.take_while(" \t\r\n"); in.take("#"); in.take_while(" \t\r\n")) in.take_until("\r\n");
  }

  bool sees_next_rule() const {
    Scanner ahead = in_;
    if (ahead.take_while(name_bytes).empty()) return false;
    skip_blanks(ahead);
    return ahead.take("::=");
  }

  Rule& named(std::string_view name) {
    Rule*& rule = rules_[name];
    if (!rule) rule = builder_.add({.name = std::string{name}});
    return *rule;
  }

  const Rule* alternatives(int depth) {
    in_.check_nesting(depth);
    Rules branches;
    do {
      Rules parts;
      for (skip_blanks(in_); !in_.at_end() && !in_.sees_one_of("|)") && !sees_next_rule();) {
        parts.push_back(repeated(atom(depth)));
      }
      branches.push_back(builder_.sequence(parts));
    } while (in_.take("|"));
    return builder_.choice(branches);
  }

  const Rule* repeated(const Rule* part) {
    for (skip_blanks(in_); const std::optional<Count> count = in_.take_quantifier(" \t"); skip_blanks(in_)) {
      part = builder_.repeat(part, *count);
    }
    return part;
  }

  const Rule* atom(int depth) {
    if (in_.take("(")) {
      const Rule* group = alternatives(depth + 1);
      in_.expect(")");
      return group;
    }
    if (in_.take("\"")) return quoted();
    if (in_.take("[^")) return builder_.character(~class_members(), Spelling::utf8);
    if (in_.take("[")) return builder_.character(class_members(), Spelling::utf8);
    if (in_.take(".")) return builder_.character(CharSet::all(), Spelling::utf8);
    if (in_.sees_one_of("<!")) in_.unsupported("a token, such as <think> or <[1000]>,");
    const std::string_view name = in_.take_while(name_bytes);
    if (name.empty()) in_.malformed("expected a name, a string, a class or a group");
    return &named(name);
  }

  const Rule* quoted() {
    std::string text;
    while (!in_.take("\"")) {
      const char32_t next = character();
      if (CharSet::of(next).empty()) in_.malformed("a surrogate is no character");
      append_code_point(text, next);
    }
    return builder_.literal(text);
  }

  CharSet class_members() {
    std::vector<CharSet::Range> ranges;
    while (!in_.take("]")) {
      const char32_t low = character();
      const char32_t high = !in_.rest().starts_with("-]") && in_.take("-") ? character() : low;
      if (low > high) in_.malformed("a range is out of order");
      ranges.push_back({low, high});
    }
    return CharSet{std::move(ranges)};
  }

  char32_t character() {
    if (!in_.take("\\")) return in_.take_character();
    if (in_.sees_one_of("\\\"[]-^")) return in_.take_character();
    if (in_.take("n")) return '\n';
    if (in_.take("r")) return '\r';
    if (in_.take("t")) return '\t';
    if (in_.take("x")) return in_.take_hex(2);
    if (in_.take("u")) return in_.take_hex(4);
    if (in_.take("U")) return in_.take_hex(8);
    in_.malformed("unknown escape");
  }

  Scanner in_;
  Builder builder_;
  std::map<std::string_view, Rule*> rules_;
};

}  // namespace
}  // namespace grammar

Grammar Grammar::gbnf(std::string_view source) { return grammar::GbnfParser{source}.parse(); }

}  // namespace ingot
