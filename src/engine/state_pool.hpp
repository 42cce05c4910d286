#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/pool_plan.hpp"
#include "engine/prefix_tree.hpp"
#include "engine/sequence_state.hpp"

namespace ingot::engine {

/// Decides which pages hold the state of which tokens. It has their numbers, and none of their memory.
///
/// Sequences share the full pages of a common prefix, and copy one that they share only in part. A window lets go of
/// the pages behind it. Recurrent state is kept as snapshots, which never change: at the end of each page, before a
/// prompt's last token, and where a sequence stopped. What a window or a recurrence needs at a fork, where a sequence
/// parts from an earlier one or where a chat's history ends, is kept longest.
class StatePool {
 public:
  explicit StatePool(std::vector<PoolGroup> groups);

  const std::vector<PoolGroup>& groups() const { return groups_; }
  const PageList& pages(std::size_t group) const { return pages_[group]; }

  /// Gives a sequence that holds nothing the longest prefix that is there, of at most `most` tokens. Returns false, and
  /// changes nothing, if there is no room for the rest of its tokens.
  bool attach(SequenceState& sequence, std::int64_t most);

  /// Takes the pool's only sequence back to at most `size` tokens, and empties the pages of the tokens after those.
  void rewind(SequenceState& sequence, std::int64_t size);

  /// What it held stays to be found again, until its pages are needed.
  void detach(SequenceState& sequence);

  /// Takes the pages for its next `count` tokens. Returns false if there are too few.
  bool extend(SequenceState& sequence, std::int64_t count);

  /// The most tokens that a step's drafts may have together, each of which needs a recurrent state of its own.
  std::int64_t room_for_drafts() const;

  /// Takes the pages for the draft of a sequence that has one unread token, and cuts it to what they hold.
  void extend_for_draft(SequenceState& sequence);

  /// After a step: stores the sequence's newest token if that is the next of its draft, and else drops the draft.
  bool commit_guess(SequenceState& sequence);

  /// Forgets what is left of a draft.
  void drop_draft(SequenceState& sequence);

  /// Adds to a step where those tokens find their state. Call it once all the step's sequences have been extended.
  void describe(SequenceState& sequence, std::int64_t count, Step& step);

  /// After the step, without any draft.
  void commit(SequenceState& sequence, std::int64_t count);

  /// The copies to make, in order, before the next step.
  std::vector<PageCopy>& copies() { return copies_; }

  /// Lets a sequence reach this size with no allocation here.
  void reserve(SequenceState& sequence, std::int64_t size);

 private:
  struct Match {
    BlockId block = PrefixTree::root;  ///< That of the last token.
    std::int64_t size = 0;
    std::int64_t fork = 0;  ///< How many of the tokens the tree has, whether or not their state is there.
  };

  Match longest_prefix(const SequenceState& sequence, std::int64_t most) const;
  bool has_windows(Match match) const;
  bool has_room(const SequenceState& sequence, Match match) const;
  void start_from(SequenceState& sequence, Match match, bool is_alone);
  void continue_in_new_block(SequenceState& sequence, bool is_alone);

  /// Of a block's entries: the page of each group, and then a snapshot after each token.
  std::size_t snapshot_entry(std::int64_t size) const { return groups_.size() + (size - 1) % page_tokens; }
  bool is_snapshot(PageId state) { return pages_[states_].place_of(state).block != no_block; }

  PageId take_page(std::size_t group);
  void empty_page(std::size_t group, PageId page);
  void evict(std::size_t group, PageId page);
  void enter(std::size_t group, PageId page, PageList::Place place);
  void add_block(SequenceState& sequence);
  void release_pages(const SequenceState& sequence, std::size_t group, std::int64_t first, std::int64_t end);
  void release_state(PageId& state);
  void plan_states(SequenceState& sequence, std::int64_t count, Step& step);
  void commit_states(SequenceState& sequence, std::int64_t size);

  std::vector<PoolGroup> groups_;
  std::vector<PageList> pages_;
  std::vector<std::size_t> attention_;  ///< The groups of keys and values.
  bool has_states_ = false;
  std::size_t states_ = 0;  ///< The group of recurrent states, if there is one.
  PrefixTree tree_;
  std::vector<PageCopy> copies_;
};

}  // namespace ingot::engine
