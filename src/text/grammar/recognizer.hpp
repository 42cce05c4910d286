#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/grammar/rule.hpp"

namespace ingot::grammar {

/// Runs rules as a deterministic automaton over bytes, which it builds as far as it is asked and remembers.
///
/// A state is a set of items. An item is a place in a rule, and the state in which the text goes on after that rule.
/// Equal sets are one state, so all the stacks of an ambiguous grammar share their parts. From every state but `dead`
/// the text can be completed.
class Recognizer {
 public:
  using StateId = std::uint32_t;

  static constexpr StateId dead = 0;
  static constexpr std::size_t max_steps = 2'000'000;  ///< Between calls of `renew_budget`; each is about 20 ns.
  static constexpr std::size_t max_bytes = std::size_t{16} << 20;

  explicit Recognizer(const Rule* root);

  /// After the text so far.
  StateId current() const { return current_; }

  /// Returns false, and stays where it was, if the bytes cannot come next.
  bool read(std::string_view bytes);

  /// The same for a text of any length, in parts. It voids every StateId, and may stop after some of the parts.
  bool read_long(std::string_view bytes);

  StateId step(StateId state, std::uint8_t byte) {
    const StateId next = transitions_[states_[state].row + byte];
    return next == unknown ? find_transition(state, byte) : next;
  }

  StateId step(StateId state, std::string_view bytes);
  bool can_end(StateId state) { return expanded(state).can_end; }

  /// Those with which every way of going on starts, up to `most`.
  std::string forced_bytes(std::size_t most);

  /// How many plain characters can follow, up to `most`, if that does not depend on which they are.
  std::optional<std::size_t> room_for_plain(StateId state, std::size_t most);

  /// Whether the same texts of up to `most` plain characters can follow both. False too if that takes long to find.
  bool agree_on_plain(StateId first, StateId second, std::size_t most);

  void renew_budget() { steps_ = 0; }

  /// Past `max_bytes`, forgets all but the current state and returns true. Every StateId is then void.
  bool make_room();

 private:
  static constexpr StateId unknown = ~StateId{0};

  struct Item {
    const Rule* rule = nullptr;  // Null for the end of the text.
    std::uint32_t state = 0;
    std::uint32_t taken = 0;  // Edges, as far as the rule's count tells them apart.
    StateId after = dead;

    auto operator<=>(const Item&) const = default;
  };
  struct Scan {
    Item item;  // After one of the bytes.
    std::uint8_t low;
    std::uint8_t high;
    bool reads_any_plain;  // Together with the other scans of its place.
  };
  struct Slice {
    std::uint32_t begin = 0;
    std::uint32_t size = 0;
  };
  struct State {
    std::uint32_t row = 0;  // In `transitions_`. The first row, all unknown, is that of the states not yet expanded.
    Slice items{};
    Slice scans{};
    StateId after_any_plain = unknown;
    bool can_end = false;
    bool reads_some_plain = false;  // By a scan that does not read them all.
  };
  class Closure;

  std::span<const Item> items_of(StateId state) const;
  std::span<const Scan> scans_of(const State& state) const;
  void spend(std::size_t steps);
  void append(std::vector<Item>& items, const Item& item);
  StateId intern(std::vector<Item>& items);
  StateId intern_merged(std::vector<Item>& items);
  const State& expanded(StateId state);
  StateId find_transition(StateId state, std::uint8_t byte);
  StateId after_any_plain(StateId state);
  std::size_t bytes_used() const;

  std::vector<State> states_{1};
  std::vector<Item> items_;
  std::vector<Scan> scans_;
  std::vector<StateId> transitions_;
  std::unordered_multimap<std::size_t, StateId> by_hash_;
  StateId current_ = dead;
  std::size_t steps_ = 0;
};

}  // namespace ingot::grammar
