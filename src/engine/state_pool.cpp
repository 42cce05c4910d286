#include "engine/state_pool.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace ingot::engine {
namespace {

/// Whether a later sequence may well part from this one after so many tokens.
bool is_fork(const SequenceState& sequence, std::int64_t size) {
  return size == sequence.fork || size == sequence.history_size;
}

}  // namespace

StatePool::StatePool(std::vector<PoolGroup> groups)
    : groups_{std::move(groups)},
      tree_{groups_.size() + (std::ranges::any_of(groups_, &PoolGroup::is_recurrent) ? page_tokens : 0)} {
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    pages_.emplace_back(groups_[group].limit, groups_[group].kept);
    if (groups_[group].is_recurrent) {
      has_states_ = true;
      states_ = group;
    } else {
      attention_.push_back(group);
    }
  }
}

bool StatePool::attach(SequenceState& sequence, std::int64_t most) {
  const Match match = longest_prefix(sequence, most);
  if (!has_room(sequence, match)) return false;
  start_from(sequence, match, /*is_alone=*/false);
  return true;
}

void StatePool::rewind(SequenceState& sequence, std::int64_t size) {
  const BlockId last = sequence.blocks.back();
  const std::int64_t dropped = std::ssize(sequence.blocks) - divide_up(size, page_tokens);
  tree_.hold(last);
  detach(sequence);
  BlockId block = last;
  for (std::int64_t i = 0; i < dropped; ++i, block = tree_[block].parent) {
    for (const std::size_t group : attention_) empty_page(group, tree_.entry(block, group));
    for (std::int64_t token = 1; has_states_ && token <= page_tokens; ++token) {
      empty_page(states_, tree_.entry(block, snapshot_entry(token)));
    }
  }
  tree_.release(last);
  start_from(sequence, longest_prefix(sequence, size), /*is_alone=*/true);
}

void StatePool::start_from(SequenceState& sequence, Match match, bool is_alone) {
  sequence.stored = match.size;
  sequence.fork = is_alone ? 0 : match.fork;
  sequence.blocks.resize(divide_up(match.size, page_tokens));
  BlockId block = match.block;
  for (auto place = sequence.blocks.rbegin(); place != sequence.blocks.rend(); ++place, block = tree_[block].parent) {
    tree_.hold(*place = block);
  }
  if (has_states_ && match.size > 0) {
    sequence.state = tree_.entry(match.block, snapshot_entry(match.size));
    pages_[states_].hold(sequence.state);
    if (is_fork(sequence, match.size)) pages_[states_].favour(sequence.state);
    if (match.size == sequence.prompt_size - 1) pages_[states_].hold(sequence.prompt_state = sequence.state);
  }

  const std::int64_t begun = match.size % page_tokens;
  const bool needs_copy = begun > 0 && (tree_[match.block].is_open || tree_[match.block].size > begun);
  const std::int64_t end = std::ssize(sequence.blocks) - (needs_copy ? 1 : 0);
  for (const std::size_t group : attention_) {
    for (std::int64_t i = groups_[group].first_page(match.size); i < end; ++i) {
      pages_[group].hold(tree_.entry(sequence.blocks[i], group));
    }
  }
  if (needs_copy) {
    continue_in_new_block(sequence, is_alone);
  } else if (begun > 0) {
    tree_[match.block].is_open = true;
  }
}

// The end goes first, and so is evicted first, since nothing can use it without what precedes it.
void StatePool::detach(SequenceState& sequence) {
  drop_draft(sequence);
  if (sequence.state != no_page && !is_snapshot(sequence.state)) {
    const BlockId last = sequence.blocks[(sequence.stored - 1) / page_tokens];
    enter(states_, sequence.state, {last, snapshot_entry(sequence.stored)});
  }
  for (PageId* state : {&sequence.spare_state, &sequence.state, &sequence.prompt_state}) release_state(*state);
  for (std::int64_t i = std::ssize(sequence.blocks) - 1; i >= 0; --i) {
    for (const std::size_t group : attention_) {
      if (i >= groups_[group].first_page(sequence.stored)) release_pages(sequence, group, i, i + 1);
    }
    tree_[sequence.blocks[i]].is_open = false;
    tree_.release(sequence.blocks[i]);
  }
  sequence.blocks.clear();
  sequence.stored = 0;
}

bool StatePool::extend(SequenceState& sequence, std::int64_t count) {
  const std::int64_t missing = divide_up(sequence.stored + count, page_tokens) - std::ssize(sequence.blocks);
  const bool needs_state =
      has_states_ && sequence.spare_state == no_page && (sequence.state == no_page || is_snapshot(sequence.state));
  if (needs_state && pages_[states_].available() == 0) return false;
  if (std::ranges::any_of(attention_, [&](std::size_t group) { return pages_[group].available() < missing; })) {
    return false;
  }
  if (needs_state) sequence.spare_state = take_page(states_);
  for (std::int64_t i = 0; i < missing; ++i) {
    add_block(sequence);
    for (const std::size_t group : attention_) {
      enter(group, take_page(group), {sequence.blocks.back(), group});
    }
  }
  return true;
}

std::int64_t StatePool::room_for_drafts() const {
  return has_states_ ? std::clamp<std::int64_t>(pages_[states_].available() - recent_snapshots, 0, +draft_states)
                     : std::numeric_limits<std::int64_t>::max();
}

void StatePool::extend_for_draft(SequenceState& sequence) {
  if (extend(sequence, 1 + std::ssize(sequence.draft))) return;
  sequence.draft.resize(std::ssize(sequence.blocks) * page_tokens - sequence.size());
}

bool StatePool::commit_guess(SequenceState& sequence) {
  if (sequence.draft.empty() || sequence.draft.front() != sequence.tokens.back()) {
    drop_draft(sequence);
    return false;
  }
  sequence.draft.erase(sequence.draft.begin());
  commit(sequence, 1);
  return true;
}

void StatePool::drop_draft(SequenceState& sequence) {
  for (SequenceState::Stretch& stretch : sequence.stretches) release_state(stretch.page);
  sequence.stretches.clear();
  sequence.draft.clear();
}

void StatePool::describe(SequenceState& sequence, std::int64_t count, Step& step) {
  for (const std::size_t group : attention_) {
    std::vector<std::int32_t>& starts = step.starts[group];
    const std::int64_t first = groups_[group].first_page(sequence.stored);
    // Neighbours with one start would be taken for one sequence.
    if (!starts.empty() && starts.back() == std::ssize(step.lists) - first) step.lists.push_back(no_page);
    starts.insert(starts.end(), count, static_cast<std::int32_t>(std::ssize(step.lists) - first));
    for (const BlockId block : std::span{sequence.blocks}.subspan(first))
      step.lists.push_back(tree_.entry(block, group));
  }
  if (has_states_) plan_states(sequence, count, step);
}

void StatePool::commit(SequenceState& sequence, std::int64_t count) {
  const std::int64_t end = sequence.stored + count;
  for (std::int64_t position = sequence.stored; position < end; ++position) {
    PrefixTree::Block& block = tree_[sequence.blocks[position / page_tokens]];
    block.tokens[block.size++] = sequence.tokens[position];
  }
  for (const std::size_t group : attention_) {
    release_pages(sequence, group, groups_[group].first_page(sequence.stored), groups_[group].first_page(end));
  }
  if (has_states_) commit_states(sequence, end);
  sequence.stored = end;
}

void StatePool::reserve(SequenceState& sequence, std::int64_t size) {
  std::int64_t blocks = divide_up(size, page_tokens);
  sequence.tokens.reserve(size + 1);
  sequence.blocks.reserve(blocks);
  sequence.stretches.reserve(1);
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    pages_[group].reserve(groups_[group].pages_for(size));
    blocks += groups_[group].pages_for(size);
  }
  tree_.reserve(blocks);
}

StatePool::Match StatePool::longest_prefix(const SequenceState& sequence, std::int64_t most) const {
  const std::span tokens = std::span{sequence.tokens}.first(most);
  Match longest;
  tree_.for_each_match(sequence.scope, tokens, [&](BlockId block, std::int64_t first, std::int64_t common) {
    const auto lacks_page = [&](std::size_t group) {
      return !groups_[group].window && tree_.entry(block, group) == no_page;
    };
    if (std::ranges::any_of(attention_, lacks_page)) return false;
    longest.fork = std::max(longest.fork, first + common);
    while (has_states_ && common > 0 && tree_.entry(block, snapshot_entry(common)) == no_page) --common;
    const Match match{block, first + common, longest.fork};
    if (common > 0 && match.size > longest.size && has_windows(match)) longest = match;
    return true;
  });
  return longest;
}

/// Whether the token after a match finds every page that its windows see.
bool StatePool::has_windows(Match match) const {
  for (const std::size_t group : attention_) {
    if (!groups_[group].window) continue;
    BlockId block = match.block;
    for (std::int64_t i = (match.size - 1) / page_tokens; i >= groups_[group].first_page(match.size); --i) {
      if (tree_.entry(block, group) == no_page) return false;
      block = tree_[block].parent;
    }
  }
  return true;
}

bool StatePool::has_room(const SequenceState& sequence, Match match) const {
  if (has_states_ && pages_[states_].available() < held_states) return false;
  const BlockId last_full = match.size % page_tokens == 0 ? match.block : tree_[match.block].parent;
  return std::ranges::all_of(attention_, [&](std::size_t group) {
    std::int64_t needed = groups_[group].pages_for(sequence.size());
    for (BlockId block = last_full; !groups_[group].window && block != PrefixTree::root; block = tree_[block].parent) {
      if (pages_[group].is_held(tree_.entry(block, group))) --needed;
    }
    return needed <= pages_[group].available();
  });
}

/// Replaces the last block, which goes on with other tokens. A sequence that is alone takes over its pages, and any
/// other gets copies. An original may be evicted meanwhile: it keeps its contents until the next step, and copies come
/// first. The snapshots move to the new block, which will be evicted later.
void StatePool::continue_in_new_block(SequenceState& sequence, bool is_alone) {
  const BlockId original = sequence.blocks.back();
  sequence.blocks.pop_back();
  add_block(sequence);
  PrefixTree::Block& copy = tree_[sequence.blocks.back()];
  copy.tokens = tree_[original].tokens;
  copy.size = sequence.stored % page_tokens;
  for (const std::size_t group : attention_) {
    const PageId from = tree_.entry(original, group);
    if (is_alone) empty_page(group, from);
    const PageId to = take_page(group);
    enter(group, to, {sequence.blocks.back(), group});
    if (from != to) copies_.push_back({group, from, to});
  }
  for (std::int64_t token = 1; has_states_ && token <= sequence.stored % page_tokens; ++token) {
    const PageId snapshot = tree_.entry(original, snapshot_entry(token));
    if (snapshot == no_page) continue;
    evict(states_, snapshot);
    enter(states_, snapshot, {sequence.blocks.back(), snapshot_entry(token)});
  }
  tree_.release(original);
}

PageId StatePool::take_page(std::size_t group) {
  const PageId page = pages_[group].take();
  evict(group, page);
  return page;
}

/// An idle page, if there is one, becomes the next to be taken.
void StatePool::empty_page(std::size_t group, PageId page) {
  if (page == no_page) return;
  pages_[group].hold(page);
  evict(group, page);
  pages_[group].release(page);
}

void StatePool::evict(std::size_t group, PageId page) {
  const PageList::Place place = std::exchange(pages_[group].place_of(page), {});
  if (place.block == no_block) return;
  tree_.entry(place.block, place.entry) = no_page;
  tree_.release(place.block);
}

void StatePool::enter(std::size_t group, PageId page, PageList::Place place) {
  pages_[group].place_of(page) = place;
  tree_.entry(place.block, place.entry) = page;
  tree_.hold(place.block);
}

void StatePool::add_block(SequenceState& sequence) {
  sequence.blocks.push_back(
      tree_.add(sequence.blocks.empty() ? PrefixTree::root : sequence.blocks.back(), sequence.scope));
}

void StatePool::release_pages(const SequenceState& sequence, std::size_t group, std::int64_t first, std::int64_t end) {
  const PoolGroup& kind = groups_[group];
  for (std::int64_t i = first; i < end; ++i) {
    const PageId page = tree_.entry(sequence.blocks[i], group);
    const auto is_seen_from = [&](std::int64_t fork) { return i >= kind.first_page(fork) && i * page_tokens < fork; };
    if (kind.window && (is_seen_from(sequence.fork) || is_seen_from(sequence.history_size))) pages_[group].favour(page);
    pages_[group].release(page);
  }
}

void StatePool::release_state(PageId& state) {
  if (state != no_page) pages_[states_].release(std::exchange(state, no_page));
}

/// A snapshot costs no copy: the tokens after it write another page. One within the step is left out if none is free,
/// or none but that for the end of the history.
void StatePool::plan_states(SequenceState& sequence, std::int64_t count, Step& step) {
  PageList& states = pages_[states_];
  PageId source = sequence.state;
  PageId target = std::exchange(sequence.spare_state, no_page);
  if (target == no_page) states.hold(target = source);
  for (std::int64_t end = sequence.stored + 1; end <= sequence.stored + count; ++end) {
    step.sources.push_back(std::exchange(source, target));
    step.targets.push_back(target);
    const bool wants_snapshot = end % page_tokens == 0 || end == sequence.prompt_size - 1 || is_fork(sequence, end);
    if (end == sequence.stored + count) {
      sequence.stretches.push_back({end, target, wants_snapshot});
    } else if (end >= sequence.size()) {  // The draft may be wrong from the next token on.
      sequence.stretches.push_back({end, std::exchange(target, take_page(states_)), wants_snapshot});
    } else if (wants_snapshot && states.available() > (end < sequence.history_size ? 1 : 0)) {
      sequence.stretches.push_back({end, std::exchange(target, take_page(states_)), true});
    }
  }
}

void StatePool::commit_states(SequenceState& sequence, std::int64_t size) {
  PageList& states = pages_[states_];
  const auto rest = std::ranges::upper_bound(sequence.stretches, size, {}, &SequenceState::Stretch::end);
  release_state(sequence.state);
  states.hold(sequence.state = std::prev(rest)->page);
  for (const auto& [end, page, is_kept] : std::span{sequence.stretches.begin(), rest}) {
    const BlockId block = sequence.blocks[(end - 1) / page_tokens];
    if (is_kept) enter(states_, page, {block, snapshot_entry(end)});
    if (end == sequence.prompt_size - 1) {
      release_state(sequence.prompt_state);
      states.hold(sequence.prompt_state = page);
    }
    if (is_fork(sequence, end)) states.favour(page);
    states.release(page);
  }
  sequence.stretches.erase(sequence.stretches.begin(), rest);
}

}  // namespace ingot::engine
