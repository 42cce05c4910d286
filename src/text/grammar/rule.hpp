#pragma once

#include <cstdint>
#include <deque>
#include <ingot/grammar.hpp>
#include <memory>
#include <string>
#include <vector>

#include "base/access.hpp"
#include "text/grammar/char_set.hpp"
#include "text/grammar/count.hpp"

namespace ingot::grammar {

/// The one form of every grammar: an automaton whose edges read a byte or call a rule, with bounds on how many edges
/// a path takes. So `x{1,5000}` is one state, and a pattern with a length is no larger than the pattern.
struct Rule {
  struct Edge {
    const Rule* callee = nullptr;  ///< If null, the edge reads a byte from `low` to `high`.
    std::uint32_t target = 0;
    std::uint8_t low = 0;
    std::uint8_t high = 0;
  };
  struct State {
    std::vector<Edge> edges{};
    bool accepts = false;
    bool reads_any_plain = false;  ///< Its bytes spell each of CharSet::plain, and all of those lead to one state.
  };

  std::uint32_t add_state(bool accepts = false) {
    states.push_back({.accepts = accepts});
    return static_cast<std::uint32_t>(states.size() - 1);
  }

  /// Leaves out what is no byte.
  void add_bytes(std::uint32_t state, const CharSet& bytes, std::uint32_t target) {
    for (const auto [low, high] : bytes.ranges()) {
      if (low > 0xFF) return;
      const auto last = static_cast<std::uint8_t>(std::min<char32_t>(high, 0xFF));
      states[state].edges.push_back({nullptr, target, static_cast<std::uint8_t>(low), last});
    }
  }

  bool is_counted() const { return count != Count{}; }

  /// Whether a path that took so many edges to a state can still end within `count`.
  bool can_finish(std::uint32_t state, std::uint32_t taken) const {
    const std::size_t missing = count.min - std::min(taken, count.min);
    const std::uint32_t distance = distances[missing * states.size() + state];
    return distance < Count::unbounded && taken + distance <= count.max;
  }

  std::vector<State> states{1};  ///< It starts in the first.
  Count count{};                 ///< With one, no callee may be empty, unless the rule is a plain repetition.
  std::string name{};            ///< For errors, if it has one.

  // What `analyze` finds. It also drops each edge that is on no way to the end.
  std::vector<std::uint32_t> distances{};  ///< [n][state]: the shortest path to the end that has at least n edges.
  bool has_text = false;
  bool is_nullable = false;
  int height = -1;  ///< Above that of each rule that it can call before it has read a byte.
};

/// Rules that may call each other, and the grammars whose rules they call.
struct RuleStore {
  std::deque<Rule> rules;
  std::vector<Grammar> parts;
};

}  // namespace ingot::grammar

struct ingot::Grammar::State {
  std::shared_ptr<const grammar::RuleStore> store;
  const grammar::Rule* root;
};

namespace ingot::grammar {

inline const Rule* root_of(const Grammar& grammar) { return detail::Access::state(grammar)->root; }

}  // namespace ingot::grammar
