#include "text/grammar/analysis.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>

namespace ingot::grammar {
namespace {

using Callees = std::vector<const Rule*>;

bool is_passable(const Rule::Edge& edge) { return edge.callee == nullptr || edge.callee->has_text; }

std::size_t size_of(const Rule& rule) {
  std::size_t size = rule.states.size();
  for (const Rule::State& state : rule.states) size += state.edges.size();
  return size;
}

// Each rule after its callees, except where they form a cycle.
template <class CalleesOf>
std::vector<Rule*> callees_first(const std::vector<Rule*>& rules, const CalleesOf& callees_of) {
  std::unordered_map<const Rule*, Rule*> unvisited;
  for (Rule* rule : rules) unvisited.emplace(rule, rule);
  std::vector<Rule*> order;
  std::vector<std::pair<Rule*, Callees>> path{{nullptr, {rules.begin(), rules.end()}}};
  while (path.size() > 1 || !path[0].second.empty()) {
    auto& [rule, callees] = path.back();
    if (callees.empty()) {
      order.push_back(rule);
      path.pop_back();
      continue;
    }
    const auto next = unvisited.extract(callees.back());
    callees.pop_back();
    if (next) path.emplace_back(next.mapped(), callees_of(*next.mapped()));
  }
  return order;
}

Callees all_callees(const Rule& rule) {
  Callees callees;
  for (const Rule::State& state : rule.states) {
    for (const Rule::Edge& edge : state.edges) {
      if (edge.callee) callees.push_back(edge.callee);
    }
  }
  return callees;
}

// What a rule can do before it has read a byte.
struct Opening {
  Callees callees;
  bool can_end = false;
};

Opening opening_of(const Rule& rule) {
  Opening opening;
  std::vector<bool> is_seen(rule.states.size());
  for (std::vector<std::uint32_t> pending{0}; !pending.empty();) {
    const std::uint32_t state = pending.back();
    pending.pop_back();
    if (is_seen[state]) continue;
    is_seen[state] = true;
    opening.can_end = opening.can_end || (rule.states[state].accepts && rule.count.min == 0);
    for (const Rule::Edge& edge : rule.states[state].edges) {
      if (!edge.callee) continue;
      opening.callees.push_back(edge.callee);
      if (edge.callee->is_nullable) pending.push_back(edge.target);
    }
  }
  return opening;
}

std::vector<std::uint32_t> distances_to_end(const Rule& rule) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> backwards;
  std::vector<std::uint32_t> distances(rule.states.size(), Count::unbounded);
  std::vector<std::uint32_t> queue;
  for (std::uint32_t state = 0; state < rule.states.size(); ++state) {
    for (const Rule::Edge& edge : rule.states[state].edges) {
      if (is_passable(edge)) backwards.emplace_back(edge.target, state);
    }
    if (!rule.states[state].accepts) continue;
    distances[state] = 0;
    queue.push_back(state);
  }
  std::ranges::sort(backwards);
  for (std::size_t i = 0; i < queue.size(); ++i) {
    auto edge = std::ranges::lower_bound(backwards, std::pair{queue[i], 0U});
    for (; edge != backwards.end() && edge->first == queue[i]; ++edge) {
      if (distances[edge->second] != Count::unbounded) continue;
      distances[edge->second] = distances[queue[i]] + 1;
      queue.push_back(edge->second);
    }
  }
  return distances;
}

void measure(Rule& rule, Budget& budget) {
  budget.spend(size_of(rule) * (std::size_t{rule.count.min} + 4));
  rule.distances = distances_to_end(rule);
  for (std::size_t fewer = 0; fewer < rule.count.min; ++fewer) {
    for (const Rule::State& state : rule.states) {
      std::uint32_t best = Count::unbounded;
      for (const Rule::Edge& edge : state.edges) {
        if (is_passable(edge)) best = std::min(best, rule.distances[fewer * rule.states.size() + edge.target] + 1);
      }
      rule.distances.push_back(best);
    }
  }
}

// Returns whether the rule turned out to have a text, or an empty one.
bool revise(Rule& rule, Budget& budget) {
  // In a repetition of what can be empty, empty turns make up for missing ones.
  if (rule.count.min > 0 && std::ranges::any_of(all_callees(rule), &Rule::is_nullable)) rule.count.min = 0;
  measure(rule, budget);
  const std::pair before{rule.has_text, rule.is_nullable};
  rule.has_text = rule.can_finish(0, 0);
  rule.is_nullable = opening_of(rule).can_end;
  return before != std::pair{rule.has_text, rule.is_nullable};
}

void find_texts(const std::vector<Rule*>& order, Budget& budget) {
  std::unordered_map<const Rule*, std::vector<std::size_t>> callers;
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const Rule* callee : all_callees(*order[i])) callers[callee].push_back(i);
  }
  std::vector<bool> is_stale(order.size(), true);
  while (std::ranges::find(is_stale, true) != is_stale.end()) {
    budget.spend(order.size() / 8);
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (!is_stale[i]) continue;
      is_stale[i] = false;
      if (!revise(*order[i], budget)) continue;
      for (const std::size_t caller : callers[order[i]]) is_stale[caller] = true;
    }
  }
}

}  // namespace

void analyze(std::deque<Rule>& rules, Budget& budget) {
  std::vector<Rule*> order(rules.size());
  std::ranges::transform(rules, order.begin(), [](Rule& rule) { return &rule; });
  std::ranges::partition(order, [](const Rule* rule) { return rule->name.empty(); });
  order = callees_first(order, all_callees);  // From the last, so it enters each cycle at a rule with a name.
  find_texts(order, budget);

  for (Rule* rule : order) {
    for (Rule::State& state : rule->states) {
      std::erase_if(state.edges, [&](const Rule::Edge& edge) {
        return !is_passable(edge) || rule->distances[edge.target] == Count::unbounded;
      });
    }
  }
  for (Rule* rule : callees_first(order, [](const Rule& caller) { return opening_of(caller).callees; })) {
    int height = 0;
    for (const Rule* callee : opening_of(*rule).callees) {
      if (callee->height < 0) {
        fail(ErrorCode::unsupported,
             "grammar: left recursion is not supported, and the rule '{}' can start with itself", callee->name);
      }
      height = std::max(height, callee->height + 1);
    }
    rule->height = height;
  }
}

}  // namespace ingot::grammar
