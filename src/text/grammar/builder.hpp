#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "text/grammar/automaton.hpp"
#include "text/grammar/rule.hpp"
#include "text/grammar/spelling.hpp"

namespace ingot::grammar {

using Rules = std::vector<const Rule*>;

/// Makes the rules of one grammar, or of several that share them.
class Builder {
 public:
  Budget& budget() { return budget_; }

  /// One that is added with no edge can be called at once and defined later, which makes recursion.
  Rule* add(Rule rule = {});
  static void define(Rule& declared, const Rule* body);

  const Rule* use(Grammar grammar);
  const Rule* literal(std::string_view bytes);
  const Rule* sequence(const Rules& parts);
  const Rule* choice(const Rules& alternatives);
  const Rule* repeat(const Rule* part, Count count);
  const Rule* character(const CharSet& characters, Spelling spelling);
  const Rule* text(const Automaton& automaton, Spelling spelling, Count length = {});

  /// Takes the automaton's first 256 characters for bytes.
  const Rule* bytes(const Automaton& automaton, Count length = {});

  /// Ends the building. There is no grammar for a root that admits no text.
  std::vector<std::optional<Grammar>> finish_each(const Rules& roots);

  /// The same for one root, but throws Error (invalid_argument), starting with `origin`, if it admits no text.
  Grammar finish(const Rule* root, std::string_view origin = "grammar");

 private:
  Budget budget_;
  std::shared_ptr<RuleStore> store_ = std::make_shared<RuleStore>();
  std::map<Spelling, std::map<CharSet, const Rule*>> characters_;
};

}  // namespace ingot::grammar
