#include "text/grammar/builder.hpp"

#include <algorithm>

#include "text/grammar/analysis.hpp"

namespace ingot::grammar {
namespace {

// Whether the state stays as it is on every byte of a plain character, and does nothing else.
bool loops_on_plain(const Automaton& automaton, std::uint32_t state) {
  static const CharSet bytes = (CharSet::plain() & CharSet{{0, 0x7F}}) | CharSet{{0x80, 0xFF}};
  const std::vector<Automaton::Edge>& edges = automaton.states[state].edges;
  const auto loops = [&](const auto& edge) { return edge.target == state && edge.characters.contains(bytes); };
  const auto overlaps = [&](const auto& edge) { return !(edge.characters & bytes).empty(); };
  return std::ranges::any_of(edges, loops) && std::ranges::count_if(edges, overlaps) == 1;
}

}  // namespace

Rule* Builder::add(Rule rule) {
  budget_.spend(64);
  for (const Rule::State& state : rule.states) budget_.spend(8 + 2 * state.edges.size());
  return &store_->rules.emplace_back(std::move(rule));
}

void Builder::define(Rule& declared, const Rule* body) {
  declared.states = {{.edges = {{body, 1}}}, {.accepts = true}};
}

const Rule* Builder::use(Grammar grammar) { return root_of(store_->parts.emplace_back(std::move(grammar))); }

const Rule* Builder::literal(std::string_view bytes) {
  Rule rule;
  for (const char character : bytes) {
    const auto byte = static_cast<std::uint8_t>(character);
    const std::uint32_t next = rule.add_state();
    rule.states[next - 1].edges.push_back({nullptr, next, byte, byte});
  }
  rule.states.back().accepts = true;
  return add(std::move(rule));
}

const Rule* Builder::sequence(const Rules& parts) {
  if (parts.size() == 1) return parts[0];
  Rule rule;
  for (const Rule* part : parts) {
    const std::uint32_t next = rule.add_state();
    rule.states[next - 1].edges.push_back({part, next});
  }
  rule.states.back().accepts = true;
  return add(std::move(rule));
}

const Rule* Builder::choice(const Rules& alternatives) {
  if (alternatives.size() == 1) return alternatives[0];
  Rule rule;
  const std::uint32_t end = rule.add_state(true);
  for (const Rule* alternative : alternatives) rule.states[0].edges.push_back({alternative, end});
  return add(std::move(rule));
}

const Rule* Builder::repeat(const Rule* part, Count count) {
  if (count == Count{.max = 1}) return choice({part, literal("")});
  return add({.states = {{.edges = {{part, 0}}, .accepts = true}}, .count = count});
}

const Rule* Builder::character(const CharSet& characters, Spelling spelling) {
  budget_.spend(4 + characters.ranges().size());
  const Rule*& rule = characters_[spelling][characters];
  if (!rule) {
    budget_.spend(100 * characters.ranges().size());
    rule = add(spell(characters, spelling));
  }
  return rule;
}

const Rule* Builder::text(const Automaton& automaton, Spelling spelling, Count length) {
  static const CharSet own_bytes{{' ', '!'}, {'#', '['}, {']', '~'}};  // These need no call.
  if (length.empty()) return add();
  Rule rule{.states = {}, .count = length};
  for (const Automaton::State& state : automaton.states) {
    const std::uint32_t source = rule.add_state(state.accepts);
    for (const auto& [characters, target] : state.edges) {
      if (own_bytes.contains(characters)) {
        rule.add_bytes(source, characters, target);
      } else {
        rule.states[source].edges.push_back({character(characters, spelling), target});
      }
    }
  }
  return add(std::move(rule));
}

const Rule* Builder::bytes(const Automaton& automaton, Count length) {
  Rule rule{.states = {}, .count = length};
  for (const Automaton::State& state : automaton.states) {
    const std::uint32_t source = rule.add_state(state.accepts);
    rule.states[source].reads_any_plain = !rule.is_counted() && loops_on_plain(automaton, source);
    for (const auto& [characters, target] : state.edges) rule.add_bytes(source, characters, target);
  }
  return add(std::move(rule));
}

std::vector<std::optional<Grammar>> Builder::finish_each(const Rules& roots) {
  using State = detail::Access::State<Grammar>;
  analyze(store_->rules, budget_);
  std::vector<std::optional<Grammar>> grammars(roots.size());
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (!roots[i]->has_text) continue;
    grammars[i] = detail::Access::make<Grammar>(std::make_shared<const State>(State{store_, roots[i]}));
  }
  return grammars;
}

Grammar Builder::finish(const Rule* root, std::string_view origin) {
  const std::optional<Grammar> grammar = finish_each({root})[0];
  if (!grammar) fail(ErrorCode::invalid_argument, "{}: it admits no text", origin);
  return *grammar;
}

}  // namespace ingot::grammar
