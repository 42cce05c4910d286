#include "engine/scheduler.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace ingot::engine {
namespace {

/// A prompt waits for another only to be spared at least this many tokens.
constexpr std::int64_t least_awaited_tokens = 16;

bool is_replying(const SequenceState* sequence) { return sequence->unread() == 1; }

}  // namespace

void Scheduler::add(SequenceState& sequence) {
  match_length(sequence);
  waiting_.push_back(&sequence);
}

void Scheduler::remove(SequenceState& sequence) {
  pool_->detach(sequence);
  std::erase(running_, &sequence);
  std::erase(waiting_, &sequence);
}

std::span<const Chunk> Scheduler::schedule() {
  chunks_.clear();
  for (SequenceState* sequence : running_) {
    pool_->drop_draft(*sequence);
    match_length(*sequence);
  }
  const std::int64_t set_aside_before = times_set_aside_;
  continue_running();
  if (times_set_aside_ == set_aside_before || chunks_.empty()) start_waiting();
  if (chunks_.empty() && most_prompt_rows_ == 0) {  // The replies, for which the prompts made way, were set aside.
    most_prompt_rows_ = 1;
    return schedule();
  }
  trim_padding();
  return chunks_;
}

std::optional<std::int64_t> Scheduler::room_for_drafts() const {
  if (chunks_.size() < running_.size() || !std::ranges::all_of(running_, is_replying)) return std::nullopt;
  return std::min(limits_.logit_rows - std::ssize(chunks_), pool_->room_for_drafts());
}

bool Scheduler::run_fewer() {
  if (most_running_ == 1) return false;
  most_running_ = std::max<std::int64_t>(1, std::ssize(running_) / 2);
  while (std::ssize(running_) > most_running_) set_aside_youngest();
  return true;
}

std::int64_t Scheduler::replies() const { return std::ranges::count_if(running_, is_replying); }

/// A sequence that has passed the model's short length, either way, starts again.
void Scheduler::match_length(SequenceState& sequence) {
  const bool is_long = limits_.short_length && sequence.size() > *limits_.short_length;
  if (std::exchange(sequence.scope.is_long, is_long) == is_long) return;
  pool_->detach(sequence);
  if (sequence.size() == sequence.prompt_size) sequence.cached = std::min<std::int64_t>(sequence.cached, 0);
}

void Scheduler::continue_running() {
  const std::int64_t replies = this->replies();
  free_rows_ = std::min(limits_.rows - replies, most_prompt_rows_);
  free_logit_rows_ = limits_.logit_rows - replies;
  for (std::size_t i = 0; i < running_.size(); ++i) {
    if (is_replying(running_[i])) {  // Its row has been kept for it.
      ++free_rows_;
      ++free_logit_rows_;
    }
    const Chunk chunk = next_chunk(*running_[i], rows_for_shorter_prompts(i));
    if (chunk.count == 0) continue;
    while (i < running_.size() && !pool_->extend(*chunk.sequence, chunk.count)) set_aside_youngest();
    if (i < running_.size()) add_chunk(chunk);
  }
}

/// A sequence starts even if no row is left for it, so that it holds its prefix before a window has moved on.
void Scheduler::start_waiting() {
  if (running_.empty()) most_running_ = limits_.sequences;
  while (!waiting_.empty() && std::ssize(running_) < most_running_) {
    SequenceState& sequence = *waiting_.front();
    if (awaits_prefix(sequence) || !pool_->attach(sequence, sequence.first_logits)) return;
    waiting_.pop_front();
    running_.push_back(&sequence);
    if (sequence.cached < 0) sequence.cached = sequence.stored;
    const Chunk chunk = next_chunk(sequence);
    if (chunk.count > 0 && pool_->extend(sequence, chunk.count)) add_chunk(chunk);
  }
}

/// Whether a running sequence is about to read tokens that this one could then take from the pool.
bool Scheduler::awaits_prefix(const SequenceState& sequence) const {
  const std::span wanted = std::span{sequence.tokens}.first(sequence.first_logits);
  return std::ranges::any_of(running_, [&](const SequenceState* other) {
    return other->scope == sequence.scope && other->unread() >= least_awaited_tokens &&
           std::ranges::mismatch(wanted, other->tokens).in1 - wanted.begin() >= other->stored + least_awaited_tokens;
  });
}

/// Up to half of the free rows, if the running sequence of this index cannot finish its prompt in them anyway.
std::int64_t Scheduler::rows_for_shorter_prompts(std::size_t index) const {
  const std::int64_t own = running_[index]->unread();
  std::int64_t wanted = 0;
  for (std::size_t i = index + 1; own > free_rows_ && wanted < free_rows_ / 2 && i < running_.size(); ++i) {
    if (!is_replying(running_[i]) && 4 * running_[i]->unread() <= own) wanted += running_[i]->unread();
  }
  return std::min(wanted, free_rows_ / 2);
}

Chunk Scheduler::next_chunk(SequenceState& sequence, std::int64_t spared_rows) const {
  const std::int64_t without_logits = std::max<std::int64_t>(0, sequence.first_logits - sequence.stored);
  return {&sequence, sequence.stored,
          std::min({sequence.unread(), free_rows_ - spared_rows, without_logits + free_logit_rows_})};
}

void Scheduler::add_chunk(const Chunk& chunk) {
  chunks_.push_back(chunk);
  free_rows_ -= chunk.count;
  free_logit_rows_ -= chunk.end() - chunk.first_logits();
}

/// Its pages stay until they are needed, so it may have little to read again.
void Scheduler::set_aside_youngest() {
  pool_->detach(*running_.back());
  waiting_.push_front(running_.back());
  running_.pop_back();
  ++times_set_aside_;
}

void Scheduler::trim_padding() {
  std::int64_t rows = 0;
  for (const Chunk& chunk : chunks_) rows += chunk.count;
  if (rows == 0 || limits_.padded_rows(rows) - rows <= limits_.most_padding) return;
  const std::int64_t excess = rows - limits_.size_below(rows);
  for (Chunk& chunk : std::views::reverse(chunks_)) {
    if (chunk.count <= excess) continue;
    chunk.count -= excess;
    return;
  }
}

}  // namespace ingot::engine
