#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "text/grammar/budget.hpp"
#include "text/grammar/char_set.hpp"

namespace ingot::grammar {

/// A set of texts as a finite automaton over characters, which need not be deterministic. It starts in state 0.
/// Unlike rules, these can be intersected and complemented.
struct Automaton {
  struct Edge {
    CharSet characters;
    std::uint32_t target;
  };
  struct State {
    std::vector<Edge> edges;
    bool accepts = false;
  };

  static Automaton any_text() { return {{{.edges = {{CharSet::all(), 0}}, .accepts = true}}}; }

  /// Just these texts, which are UTF-8.
  static Automaton of(const std::vector<std::string>& texts, Budget& budget);

  /// The states that can be reached from `start`. `visit(key, go)` calls `go(characters, next_key)` for each edge, and
  /// returns whether the state accepts.
  template <class Key, class Visit>
  static Automaton explore(const Key& start, Budget& budget, const Visit& visit);

  /// Drops the states from which no text is accepted, and joins parallel edges.
  void trim();

  /// If it is trimmed, as all that these functions return are.
  bool empty() const { return !states[0].accepts && states[0].edges.empty(); }
  bool matches(std::string_view text, Budget& budget) const;

  std::vector<State> states{1};
};

Automaton intersection(const Automaton& first, const Automaton& second, Budget& budget);
Automaton complement(const Automaton& automaton, Budget& budget);
Automaton concatenation(const Automaton& first, const Automaton& second, Budget& budget);

template <class Key, class Visit>
Automaton Automaton::explore(const Key& start, Budget& budget, const Visit& visit) {
  std::map<Key, std::uint32_t> numbers{{start, 0}};
  std::vector<const Key*> keys{&numbers.begin()->first};
  Automaton result;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    State state;
    state.accepts = visit(*keys[i], [&](CharSet characters, Key next) {
      if (characters.empty()) return;
      budget.spend(24 + characters.ranges().size());
      const auto [entry, is_new] = numbers.try_emplace(std::move(next), static_cast<std::uint32_t>(keys.size()));
      if (is_new) keys.push_back(&entry->first);
      state.edges.push_back({std::move(characters), entry->second});
    });
    result.states.resize(keys.size());
    result.states[i] = std::move(state);
  }
  result.trim();
  return result;
}

}  // namespace ingot::grammar
