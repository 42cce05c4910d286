#pragma once

#include <cstdint>
#include <ingot/engine.hpp>
#include <memory>
#include <optional>
#include <span>

#include "engine/drafting/drafter.hpp"
#include "engine/runner.hpp"
#include "engine/scheduler.hpp"

namespace ingot::engine {

/// The limits of an engine's steps and the plan of its pool.
struct CoreSettings {
  /// For a Sequence, whose pool holds one context and keeps nothing else.
  static CoreSettings for_one_sequence(const models::LoadedModel& model);

  /// Throws Error: invalid_argument for a wrong option, or out_of_memory.
  static CoreSettings for_engine(const models::LoadedModel& model, const EngineOptions& options);

  StepLimits limits;
  PoolPlan pool;
  std::shared_ptr<const CoreSettings> of_draft_model{};
};

/// An engine without its thread: every token of every sequence goes through `step`. For one thread at a time.
class Core {
 public:
  /// The model must outlive it.
  Core(const models::LoadedModel& model, const CoreSettings& settings);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  Scheduler& scheduler() { return scheduler_; }
  StatePool& pool() { return pool_; }
  Runner& runner() { return runner_; }

  /// Schedules a step, runs it, and gives each sequence's generator its results. Returns the chunks, whose rows of
  /// logits the runner has in this order, each before those of its draft. If it throws, the pool is empty, and the
  /// running sequences have stored nothing.
  std::span<const Chunk> step();

  /// After a step, and after each time that this returns true: if the sequence's draft has guessed its newest token,
  /// gives its generator the next row of that step.
  bool accept_draft(SequenceState& sequence);

  /// Whether the last step spent time on drafts.
  bool has_drafted() const { return has_drafted_; }

  /// Makes room for all the pages that the pool keeps, so that no step has to copy the cache until it needs more.
  void reserve_kept_pages();

  /// Between steps, spreads the cost of the memory that the next ones will take.
  void commit_ahead();

  /// Lets a sequence that is alone reach this size a token at a time, with no allocation.
  void reserve(SequenceState& sequence, std::int64_t size);

 private:
  bool add_drafts(std::span<const Chunk> chunks);
  void describe(const Chunk& chunk);
  void make_room();
  void empty_pool();

  StatePool pool_;
  Scheduler scheduler_;
  Runner runner_;
  std::optional<Drafter> drafter_;
  bool has_drafted_ = false;
  Step step_;
};

}  // namespace ingot::engine
