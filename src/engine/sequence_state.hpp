#pragma once

#include <cstdint>
#include <ingot/tokenizer.hpp>
#include <vector>

#include "engine/prefix_tree.hpp"

namespace ingot::engine {

class Generator;

/// A sequence, as the scheduler and the pool know it.
struct SequenceState {
  std::int64_t size() const { return std::ssize(tokens); }
  std::int64_t unread() const { return size() - stored; }
  TokenId token_at(std::int64_t position) const {
    return position < size() ? tokens[position] : draft[position - size()];
  }

  std::vector<TokenId> tokens;
  std::int64_t stored = 0;        ///< How many of them the pool has the state of.
  std::int64_t first_logits = 0;  ///< From this position on, logits are wanted and have yet to be computed.
  std::int64_t prompt_size = 0;
  std::int64_t history_size = 0;  ///< Of the part of a chat's prompt that the next turn's is likely to start with.
  std::int64_t cached = -1;       ///< How many tokens the pool had when the sequence first started; -1 until then.
  Generator* generator = nullptr;
  Scope scope;

  /// Guesses at the tokens that follow, which the last step has read too. One is stored once the model has chosen it.
  std::vector<TokenId> draft;
  std::int64_t draft_row = 0;  ///< That of the first of them among the step's logits.

  // The rest is the pool's.

  /// Tokens of the current step that write one recurrent state.
  struct Stretch {
    std::int64_t end;
    PageId page;
    bool is_snapshot;
  };

  std::vector<BlockId> blocks;
  std::int64_t fork = 0;          ///< Where its tokens part from those that the pool had, as later sequences' may.
  PageId state = no_page;         ///< The recurrent one, after the stored tokens.
  PageId spare_state = no_page;   ///< To write next, if that one is a snapshot or there is none.
  PageId prompt_state = no_page;  ///< The snapshot before the prompt's last token.
  std::vector<Stretch> stretches;
};

}  // namespace ingot::engine
