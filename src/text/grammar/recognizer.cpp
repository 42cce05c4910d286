#include "text/grammar/recognizer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <set>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "io/utf8.hpp"

namespace ingot::grammar {
namespace {

constexpr std::size_t row_size = 256;

bool has_plain_byte(std::uint8_t low, std::uint8_t high) {
  static const auto below = [] {
    std::array<int, row_size + 1> counts{};
    for (char32_t byte = 0; byte < row_size; ++byte) {
      counts[byte + 1] = counts[byte] + (byte >= 0x80 || CharSet::plain().contains(byte) ? 1 : 0);
    }
    return counts;
  }();
  return below[high + 1] > below[low];
}

}  // namespace

// All that a state can do without reading a byte: first the returns, and then the calls. Higher rules are entered
// first, so each is entered once, for all of its callers.
class Recognizer::Closure {
 public:
  Closure(Recognizer& owner, StateId id) : owner_{owner}, state_{owner.states_[id]} {
    state_.scans.begin = static_cast<std::uint32_t>(owner.scans_.size());
    pending_.assign(owner.items_of(id).begin(), owner.items_of(id).end());
    visit_pending(true);
    std::vector<Item> callers;
    while (!calls_.empty()) {
      const Rule* callee = calls_.front().callee;
      for (callers.clear(); !calls_.empty() && calls_.front().callee == callee; calls_.pop_back()) {
        owner.append(callers, calls_.front().caller);
        std::ranges::pop_heap(calls_, {}, &Call::rank);
      }
      pending_.push_back({.rule = callee, .after = owner.intern(callers)});
      visit_pending(false);
    }
    state_.scans.size = static_cast<std::uint32_t>(owner.scans_.size()) - state_.scans.begin;
  }

  const State& state() const { return state_; }

 private:
  struct Call {
    const Rule* callee;
    Item caller;

    std::pair<int, const Rule*> rank() const { return {callee->height, callee}; }
  };

  // A rule that was just entered does not return: its callers have stepped over it if it can be empty.
  void visit_pending(bool may_return) {
    while (!pending_.empty()) {
      const Item item = pending_.back();
      pending_.pop_back();
      if (!item.rule) {
        state_.can_end = true;
        continue;
      }
      const Rule::State& place = item.rule->states[item.state];
      owner_.spend(2 + place.edges.size());
      for (const Rule::Edge& edge : place.edges) follow(item, edge);
      if (may_return && place.accepts && item.taken >= item.rule->count.min) {
        for (const Item& caller : owner_.items_of(item.after)) push_once(caller);
      }
    }
  }

  void follow(const Item& item, const Rule::Edge& edge) {
    const Rule& rule = *item.rule;
    Item next{&rule, edge.target, 0, item.after};
    if (rule.is_counted()) {
      if (!rule.can_finish(edge.target, item.taken + 1)) return;
      next.taken = rule.count.max == Count::unbounded ? std::min(item.taken + 1, rule.count.min) : item.taken + 1;
    }
    if (edge.callee) {
      owner_.spend(3);
      calls_.push_back({edge.callee, next});
      std::ranges::push_heap(calls_, {}, &Call::rank);
      if (edge.callee->is_nullable && !rule.is_counted()) push_once(next);
      return;
    }
    const bool reads_any_plain = rule.states[item.state].reads_any_plain;
    owner_.scans_.push_back({next, edge.low, edge.high, reads_any_plain});
    if (!reads_any_plain && has_plain_byte(edge.low, edge.high)) state_.reads_some_plain = true;
  }

  void push_once(const Item& item) {
    owner_.spend(6);
    if (seen_.insert(item).second) pending_.push_back(item);
  }

  Recognizer& owner_;
  State state_;
  std::vector<Item> pending_;
  std::set<Item> seen_;
  std::vector<Call> calls_;  // A heap.
};

Recognizer::Recognizer(const Rule* root) : transitions_(row_size, unknown) {
  std::vector<Item> items{Item{}};
  items = {{.rule = root, .after = intern(items)}};
  current_ = intern(items);
}

bool Recognizer::read(std::string_view bytes) {
  renew_budget();
  const StateId next = step(current_, bytes);
  if (next != dead) current_ = next;
  return next != dead;
}

bool Recognizer::read_long(std::string_view bytes) {
  constexpr std::size_t part = 16;
  for (std::size_t done = 0; done < bytes.size(); done += part) {
    make_room();
    if (!read(bytes.substr(done, part))) return false;
  }
  renew_budget();
  return true;
}

Recognizer::StateId Recognizer::step(StateId state, std::string_view bytes) {
  for (std::size_t i = 0; i < bytes.size() && state != dead; ++i) {
    state = step(state, static_cast<std::uint8_t>(bytes[i]));
  }
  return state;
}

std::string Recognizer::forced_bytes(std::size_t most) {
  renew_budget();
  std::string bytes;
  for (StateId state = current_; bytes.size() < most && !can_end(state);) {
    const std::span scans = scans_of(states_[state]);
    const auto differs = [&](const Scan& scan) { return scan.low != scans.front().low || scan.high != scan.low; };
    if (scans.empty() || std::ranges::any_of(scans, differs)) break;
    bytes.push_back(static_cast<char>(scans.front().low));
    state = step(state, scans.front().low);
  }
  return bytes;
}

// Follows the scans that read any plain character. The others can only add to what those allow.
std::optional<std::size_t> Recognizer::room_for_plain(StateId state, std::size_t most) {
  bool has_others = false;
  for (std::size_t room = 0; room < most; ++room) {
    has_others = has_others || expanded(state).reads_some_plain;
    state = after_any_plain(state);
    if (state == dead) return has_others ? std::nullopt : std::optional{room};
  }
  return most;
}

Recognizer::StateId Recognizer::after_any_plain(StateId state) {
  if (const StateId known = expanded(state).after_any_plain; known != unknown) return known;
  std::vector<Item> items;
  for (const Scan& scan : scans_of(states_[state])) {
    if (scan.reads_any_plain && scan.low <= 'a' && scan.high >= 'a') append(items, scan.item);
  }
  const StateId next = intern_merged(items);
  return states_[state].after_any_plain = next;
}

bool Recognizer::agree_on_plain(StateId first, StateId second, std::size_t most) {
  constexpr std::size_t max_pairs = 256;
  const std::size_t last_step = steps_ + max_steps / 200;
  using Pair = std::tuple<StateId, StateId, std::size_t>;  // And the characters that led there.
  std::vector<Pair> pairs{{first, second, 0}};
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto [a, b, length] = pairs[i];
    for (int value = ' '; value <= 0xFF; ++value) {
      const auto byte = static_cast<std::uint8_t>(value);
      const std::size_t next_length = length + (is_continuation(byte) ? 0 : 1);
      if (next_length > most || !has_plain_byte(byte, byte)) continue;
      const StateId next_a = step(a, byte);
      const StateId next_b = step(b, byte);
      if (next_a == next_b) continue;
      if (next_a == dead || next_b == dead || pairs.size() == max_pairs || steps_ > last_step) return false;
      const Pair next{next_a, next_b, next_length};
      if (std::ranges::find(pairs.rbegin(), pairs.rend(), next) == pairs.rend()) pairs.push_back(next);
    }
  }
  return true;
}

std::span<const Recognizer::Item> Recognizer::items_of(StateId state) const {
  return std::span{items_}.subspan(states_[state].items.begin, states_[state].items.size);
}

std::span<const Recognizer::Scan> Recognizer::scans_of(const State& state) const {
  return std::span{scans_}.subspan(state.scans.begin, state.scans.size);
}

void Recognizer::spend(std::size_t steps) {
  steps_ += steps;
  if (steps_ <= max_steps) return;
  fail(ErrorCode::invalid_argument, "grammar: too ambiguous: one token passes the limit of {} steps", max_steps);
}

// A rule that has nothing left to do gives way to its callers, so a tail call takes no room.
void Recognizer::append(std::vector<Item>& items, const Item& item) {
  if (!item.rule->states[item.state].edges.empty()) {
    items.push_back(item);
    return;
  }
  const std::span callers = items_of(item.after);
  spend(callers.size());
  items.insert(items.end(), callers.begin(), callers.end());
}

Recognizer::StateId Recognizer::intern(std::vector<Item>& items) {
  if (items.empty()) return dead;
  spend(8 + items.size() * (2 + std::bit_width(items.size()) / 3));
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
  std::size_t hash = 0;
  for (const Item& item : items) {
    for (const std::size_t part : {std::hash<const Rule*>{}(item.rule), std::size_t{item.state},
                                   std::size_t{item.taken}, std::size_t{item.after}}) {
      hash = (std::rotl(hash, 5) ^ part) * 0x9E3779B97F4A7C15;
    }
  }
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if (std::ranges::equal(items_of(entry->second), items)) return entry->second;
  }
  const auto id = static_cast<StateId>(states_.size());
  states_.push_back({.items = {static_cast<std::uint32_t>(items_.size()), static_cast<std::uint32_t>(items.size())}});
  items_.insert(items_.end(), items.begin(), items.end());
  by_hash_.emplace(hash, id);
  return id;
}

// Items at the same place become one, which goes on in all of their ways.
Recognizer::StateId Recognizer::intern_merged(std::vector<Item>& items) {
  const auto same_place = [](const Item& a, const Item& b) {
    return a.rule == b.rule && a.state == b.state && a.taken == b.taken;
  };
  spend(items.size() * std::bit_width(items.size()) / 3);
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
  for (auto first = items.begin(); (first = std::adjacent_find(first, items.end(), same_place)) != items.end();) {
    std::vector<Item> ways;
    auto item = first;
    for (; item != items.end() && same_place(*first, *item); ++item) {
      spend(items_of(item->after).size());
      std::ranges::copy(items_of(item->after), std::back_inserter(ways));
    }
    first->after = intern(ways);
    first = item;
  }
  items.erase(std::ranges::unique(items, same_place).begin(), items.end());
  return intern(items);
}

const Recognizer::State& Recognizer::expanded(StateId state) {
  if (states_[state].row != 0) return states_[state];
  spend(100);
  State result = Closure{*this, state}.state();
  result.row = static_cast<std::uint32_t>(transitions_.size());
  transitions_.resize(result.row + row_size, dead);
  for (const Scan& scan : scans_of(result)) {
    std::fill_n(&transitions_[result.row + scan.low], scan.high - scan.low + 1, unknown);
  }
  return states_[state] = result;
}

// The neighbouring bytes that the same scans read get the same transition.
Recognizer::StateId Recognizer::find_transition(StateId state, std::uint8_t byte) {
  const State source = expanded(state);
  if (transitions_[source.row + byte] == dead) return dead;
  spend(1 + source.scans.size / 4);
  std::vector<Item> items;
  int low = 0;
  int high = row_size - 1;
  for (const Scan& scan : scans_of(source)) {
    if (scan.high < byte) {
      low = std::max(low, scan.high + 1);
    } else if (scan.low > byte) {
      high = std::min(high, scan.low - 1);
    } else {
      low = std::max<int>(low, scan.low);
      high = std::min<int>(high, scan.high);
      append(items, scan.item);
    }
  }
  const StateId next = intern_merged(items);
  std::fill_n(&transitions_[source.row + low], high - low + 1, next);
  return next;
}

std::size_t Recognizer::bytes_used() const {
  constexpr std::size_t hash_entry = 48;
  return states_.size() * (sizeof(State) + hash_entry) + items_.size() * sizeof(Item) + scans_.size() * sizeof(Scan) +
         transitions_.size() * sizeof(StateId);
}

// A state refers only to older ones, so one pass down finds those in use, and one pass up copies them.
bool Recognizer::make_room() {
  if (bytes_used() <= max_bytes) return false;
  std::vector<StateId> renamed(current_ + 1, dead);
  renamed[current_] = unknown;
  for (StateId state = current_; state != dead; --state) {
    if (renamed[state] == dead) continue;
    for (const Item& item : items_of(state)) renamed[item.after] = unknown;
  }
  renamed[dead] = dead;

  Recognizer fresh{nullptr};
  for (StateId state = 1; state <= current_; ++state) {
    if (renamed[state] == dead) continue;
    std::vector<Item> items{items_of(state).begin(), items_of(state).end()};
    for (Item& item : items) item.after = renamed[item.after];
    fresh.renew_budget();
    renamed[state] = fresh.intern(items);
    require(fresh.bytes_used() <= max_bytes / 2,
            "grammar: the text is nested too deeply: following it passes the limit of {} bytes", max_bytes / 2);
  }
  fresh.current_ = renamed[current_];
  *this = std::move(fresh);
  return true;
}

}  // namespace ingot::grammar
