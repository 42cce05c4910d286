#include "text/grammar/regex.hpp"

#include <ranges>
#include <set>
#include <utility>

namespace ingot::grammar {
namespace {

// Thompson's construction, from the end backwards. So all that follows a lookahead exists when that is met, and the
// two are simply intersected.
class Thompson {
 public:
  explicit Thompson(Budget& budget) : budget_{budget} {}

  static constexpr std::uint32_t finish = 0;

  std::uint32_t any_text_before(std::uint32_t next) {
    const std::uint32_t loop = add({.jumps = {next}});
    nodes_[loop].edges.push_back({CharSet::all(), loop});
    return loop;
  }

  std::uint32_t before(std::uint32_t next, const Regex& regex) {
    using enum Regex::Kind;
    budget_.spend(1);
    switch (regex.kind) {
      case character: return add({.edges = {{regex.characters, next}}});
      case sequence:
        for (const Regex& part : std::views::reverse(regex.parts)) next = before(next, part);
        return next;
      case choice: {
        Node fork;
        for (const Regex& part : regex.parts) fork.jumps.push_back(before(next, part));
        return add(std::move(fork));
      }
      case repeat: return repeat_before(next, regex.parts[0], regex.count);
      case start: return add({.jumps = {next}, .guard = Guard::at_start});
      case end: return add({.jumps = {next}, .guard = Guard::at_end});
      default: return lookahead_before(next, regex);
    }
  }

  Automaton automaton_from(std::uint32_t first, bool is_at_start) {
    return Automaton::explore(std::pair{first, is_at_start}, budget_, [&](const auto& key, const auto& go) {
      std::set<std::pair<std::uint32_t, bool>> seen;  // A node, and whether the text must end there.
      for (std::vector pending{std::pair{key.first, false}}; !pending.empty();) {
        const auto [number, must_end] = pending.back();
        pending.pop_back();
        budget_.spend(6);
        const Node& node = nodes_[number];
        if (node.guard == (key.second ? Guard::past_start : Guard::at_start)) continue;
        if (!seen.emplace(number, must_end).second) continue;
        for (const std::uint32_t jump : node.jumps) pending.emplace_back(jump, must_end || node.guard == Guard::at_end);
        if (must_end) continue;
        for (const auto& [characters, target] : node.edges) go(characters, {target, false});
      }
      return seen.contains({finish, false}) || seen.contains({finish, true});
    });
  }

 private:
  enum class Guard { none, at_start, past_start, at_end };

  struct Node {
    std::vector<Automaton::Edge> edges{};
    std::vector<std::uint32_t> jumps{};  // These read nothing.
    Guard guard = Guard::none;
  };

  std::uint32_t add(Node node) {
    budget_.spend(24);
    for (const Automaton::Edge& edge : node.edges) budget_.spend(edge.characters.ranges().size());
    nodes_.push_back(std::move(node));
    return static_cast<std::uint32_t>(nodes_.size() - 1);
  }

  std::uint32_t repeat_before(std::uint32_t next, const Regex& part, Count count) {
    std::uint32_t first = next;
    if (count.max == Count::unbounded) {
      const std::uint32_t loop = add({.jumps = {next}});
      const std::uint32_t body = before(loop, part);
      nodes_[loop].jumps.push_back(body);
      first = count.min == 0 ? loop : body;
      count.min -= count.min == 0 ? 0 : 1;
    } else {
      for (std::uint32_t i = count.min; i < count.max; ++i) first = add({.jumps = {before(first, part), next}});
    }
    for (std::uint32_t i = 0; i < count.min; ++i) first = before(first, part);
    return first;
  }

  std::uint32_t lookahead_before(std::uint32_t next, const Regex& regex) {
    const std::uint32_t condition = before(any_text_before(finish), regex.parts[0]);
    Node fork;
    for (const bool is_at_start : {true, false}) {
      Automaton wanted = automaton_from(condition, is_at_start);
      if (regex.kind == Regex::Kind::negative_lookahead) wanted = complement(wanted, budget_);
      const std::uint32_t both = embed(intersection(wanted, automaton_from(next, is_at_start), budget_));
      fork.jumps.push_back(add({.jumps = {both}, .guard = is_at_start ? Guard::at_start : Guard::past_start}));
    }
    return add(std::move(fork));
  }

  std::uint32_t embed(Automaton automaton) {
    const auto first = static_cast<std::uint32_t>(nodes_.size());
    for (Automaton::State& state : automaton.states) {
      for (Automaton::Edge& edge : state.edges) edge.target += first;
      add({.edges = std::move(state.edges), .jumps = std::vector(state.accepts ? 1 : 0, finish)});
    }
    return first;
  }

  Budget& budget_;
  std::vector<Node> nodes_{1};
};

}  // namespace

Automaton regex_automaton(std::string_view pattern, Budget& budget, const RegexOptions& options) {
  const Regex regex = parse_regex(pattern, options.reading, options.origin, budget);
  Thompson nodes{budget};
  const auto margin = [&](std::uint32_t next) { return options.searches ? nodes.any_text_before(next) : next; };
  return nodes.automaton_from(margin(nodes.before(margin(Thompson::finish), regex)), true);
}

Automaton through_first(const Automaton& markers, Budget& budget) {
  const Automaton ending = concatenation(Automaton::any_text(), markers, budget);
  const Automaton going_on = concatenation(ending, regex_automaton("[^]+", budget), budget);
  // A complement is deterministic, which a mask's fast path needs.
  return intersection(complement(complement(ending, budget), budget), complement(going_on, budget), budget);
}

}  // namespace ingot::grammar
