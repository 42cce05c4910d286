#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "engine/state_pool.hpp"

namespace ingot::engine {

/// The next tokens of a sequence: part of a prompt, or the one that it generated last.
struct Chunk {
  /// The positions from here to the end need logits.
  std::int64_t first_logits() const { return std::clamp(sequence->first_logits, first, end()); }
  std::int64_t end() const { return first + count; }

  SequenceState* sequence;
  std::int64_t first;
  std::int64_t count;
};

/// Decides what each step holds. Running replies come first, and prompts fill the rest in the order of their arrival,
/// except that a long one lets much shorter ones pass.
class Scheduler {
 public:
  Scheduler(StatePool& pool, const StepLimits& limits) : pool_{&pool}, limits_{limits} {
    chunks_.reserve(limits.sequences);
  }

  /// The sequence must stay in place until it is removed.
  void add(SequenceState& sequence);
  void remove(SequenceState& sequence);

  /// Starts a sequence that has no tokens yet, and so has nothing to wait for.
  void add_running(SequenceState& sequence) { running_.push_back(&sequence); }

  /// How many of the running sequences have only their last token to read.
  std::int64_t replies() const;

  /// For the following steps.
  void limit_prompt_rows(std::int64_t most) { most_prompt_rows_ = most; }

  /// The chunks of the next step, which have their pages. There is at least one if any sequence has unread tokens.
  std::span<const Chunk> schedule();

  /// How many more rows that step may have, if it is only replies. While a prompt is read, rows are better spent on it.
  std::optional<std::int64_t> room_for_drafts() const;

  /// Sets half of the running sequences aside, and runs no more than that until none runs. Returns false if it was down
  /// to one already.
  bool run_fewer();

  std::span<SequenceState* const> running() const { return running_; }
  std::int64_t times_set_aside() const { return times_set_aside_; }

 private:
  void match_length(SequenceState& sequence);
  void continue_running();
  void start_waiting();
  bool awaits_prefix(const SequenceState& sequence) const;
  std::int64_t rows_for_shorter_prompts(std::size_t index) const;
  Chunk next_chunk(SequenceState& sequence, std::int64_t spared_rows = 0) const;
  void add_chunk(const Chunk& chunk);
  void set_aside_youngest();
  void trim_padding();

  StatePool* pool_;
  StepLimits limits_;
  std::int64_t most_running_ = limits_.sequences;
  std::int64_t most_prompt_rows_ = limits_.rows;
  std::deque<SequenceState*> waiting_;
  std::vector<SequenceState*> running_;  ///< The oldest first.
  std::vector<Chunk> chunks_;
  std::int64_t free_rows_ = 0;
  std::int64_t free_logit_rows_ = 0;
  std::int64_t times_set_aside_ = 0;
};

}  // namespace ingot::engine
