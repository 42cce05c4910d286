#include "text/grammar/automaton.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "io/utf8.hpp"

namespace ingot::grammar {
namespace {

using Subset = std::vector<std::uint32_t>;

std::vector<bool> live_states(const std::vector<Automaton::State>& states) {
  std::vector<Subset> sources(states.size());
  std::vector<bool> is_live(states.size());
  Subset pending;
  for (std::uint32_t i = 0; i < states.size(); ++i) {
    for (const Automaton::Edge& edge : states[i].edges) sources[edge.target].push_back(i);
    if (states[i].accepts) pending.push_back(i);
  }
  while (!pending.empty()) {
    const std::uint32_t state = pending.back();
    pending.pop_back();
    if (is_live[state]) continue;
    is_live[state] = true;
    pending.insert(pending.end(), sources[state].begin(), sources[state].end());
  }
  return is_live;
}

Subset successors(const Automaton& automaton, const Subset& subset, char32_t character, Budget& budget) {
  Subset next;
  for (const std::uint32_t state : subset) {
    budget.spend(1 + automaton.states[state].edges.size());
    for (const auto& [characters, target] : automaton.states[state].edges) {
      if (characters.contains(character)) next.push_back(target);
    }
  }
  std::ranges::sort(next);
  next.erase(std::ranges::unique(next).begin(), next.end());
  return next;
}

bool any_accepts(const Automaton& automaton, const Subset& subset) {
  return std::ranges::any_of(subset, [&](std::uint32_t state) { return automaton.states[state].accepts; });
}

}  // namespace

Automaton Automaton::of(const std::vector<std::string>& texts, Budget& budget) {
  Automaton trie;
  std::map<std::pair<std::uint32_t, char32_t>, std::uint32_t> children;
  for (std::string_view text : texts) {
    budget.spend(24 * text.size());
    std::uint32_t state = 0;
    while (!text.empty()) {
      const char32_t character = take_code_point(text);
      const auto [child, is_new] = children.try_emplace({state, character}, trie.states.size());
      if (is_new) {
        trie.states[state].edges.push_back({CharSet::of(character), child->second});
        trie.states.emplace_back();
      }
      state = child->second;
    }
    trie.states[state].accepts = true;
  }
  return trie;
}

void Automaton::trim() {
  const std::vector<bool> is_live = live_states(states);
  Subset numbers;
  for (std::uint32_t count = 0; const bool stays : is_live) numbers.push_back(stays ? count++ : 0);

  std::vector<State> kept;
  for (std::size_t i = 0; i < states.size() && is_live[0]; ++i) {
    if (!is_live[i]) continue;
    std::map<std::uint32_t, std::vector<CharSet::Range>> joined;
    for (const auto& [characters, target] : states[i].edges) {
      if (is_live[target]) std::ranges::copy(characters.ranges(), std::back_inserter(joined[numbers[target]]));
    }
    kept.push_back({.accepts = states[i].accepts});
    for (auto& [target, ranges] : joined) kept.back().edges.push_back({CharSet{std::move(ranges)}, target});
  }
  states = std::move(kept);
  if (states.empty()) states.emplace_back();
}

bool Automaton::matches(std::string_view text, Budget& budget) const {
  Subset subset{0};
  while (!text.empty() && !subset.empty()) subset = successors(*this, subset, take_code_point(text), budget);
  return any_accepts(*this, subset);
}

Automaton intersection(const Automaton& first, const Automaton& second, Budget& budget) {
  return Automaton::explore(std::pair{0U, 0U}, budget, [&](const auto& pair, const auto& go) {
    for (const Automaton::Edge& a : first.states[pair.first].edges) {
      for (const Automaton::Edge& b : second.states[pair.second].edges) {
        budget.spend(1 + (a.characters.ranges().size() + b.characters.ranges().size()) / 4);
        go(a.characters & b.characters, {a.target, b.target});
      }
    }
    return first.states[pair.first].accepts && second.states[pair.second].accepts;
  });
}

Automaton complement(const Automaton& automaton, Budget& budget) {
  const CharSet all = CharSet::all();
  const auto accepts_anything = [&](std::uint32_t state) {
    const auto loops = [&](const Automaton::Edge& edge) { return edge.target == state && edge.characters == all; };
    return automaton.states[state].accepts && std::ranges::any_of(automaton.states[state].edges, loops);
  };
  return Automaton::explore(Subset{0}, budget, [&](const Subset& subset, const auto& go) {
    if (std::ranges::any_of(subset, accepts_anything)) return false;
    std::set<char32_t> cuts{max_code_point + 1};  // Between two of them, all characters lead to the same states.
    for (const std::uint32_t state : subset) {
      for (const Automaton::Edge& edge : automaton.states[state].edges) {
        budget.spend(2 * edge.characters.ranges().size());
        for (const auto [low, high] : edge.characters.ranges()) cuts.insert({low, high + 1});
      }
    }
    cuts.erase(0);
    for (char32_t low = 0; const char32_t end : cuts) {
      go({{low, end - 1}}, successors(automaton, subset, low, budget));
      low = end;
    }
    return !any_accepts(automaton, subset);
  });
}

Automaton concatenation(const Automaton& first, const Automaton& second, Budget& budget) {
  return Automaton::explore(std::pair{false, 0U}, budget, [&](const auto& place, const auto& go) {
    const auto [is_in_second, state] = place;
    if (!is_in_second) {
      for (const auto& [characters, target] : first.states[state].edges) go(characters, {false, target});
      if (!first.states[state].accepts) return false;
    }
    const Automaton::State& rest = second.states[is_in_second ? state : 0];
    for (const auto& [characters, target] : rest.edges) go(characters, {true, target});
    return rest.accepts;
  });
}

}  // namespace ingot::grammar
