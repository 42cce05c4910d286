#include "engine/core.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/warn.hpp"
#include "engine/generator.hpp"
#include "ops/sampling.hpp"

namespace ingot::engine {
namespace {

constexpr std::int64_t most_parallel = 4096;
constexpr std::int64_t most_step_tokens = 65536;

/// Logits for this many rows make a fast product and take little memory.
constexpr std::int64_t usual_logit_rows = 96;

/// More rows than these would take more memory, and leave no more of the device busy.
std::int64_t usual_step_tokens(Device device) { return device == Device::cpu() ? 512 : 2048; }

/// A row of padding costs the CPU as much as any other, and a GPU little.
StepLimits limits_for(const models::LoadedModel& model, std::int64_t sequences, std::int64_t step_tokens) {
  const bool is_cpu = model.device == Device::cpu();
  const std::int64_t rows = std::min(step_tokens, sequences * model.info.context);
  return {.sequences = sequences,
          .rows = rows,
          .logit_rows = std::min(rows, std::max(sequences, usual_logit_rows)),
          .sizes_per_doubling = is_cpu ? 4 : 1,
          .most_padding = is_cpu ? 8 : 256,
          .short_length = model.layout.short_length};
}

/// Leaves a fifth of the free memory, and room for the steps themselves.
std::uint64_t usual_budget(const models::LoadedModel& model) {
  const std::uint64_t free = model.device.free_memory();
  return (free - std::min(free, model.info.workspace_bytes)) / 5 * 4;
}

}  // namespace

CoreSettings CoreSettings::for_one_sequence(const models::LoadedModel& model) {
  const StepLimits limits = limits_for(model, 1, usual_step_tokens(model.device));
  return {limits,
          {model.layout, {.context = model.info.context, .step_rows = limits.rows, .drafts = model.drafts}},
          model.draft_model ? std::make_shared<const CoreSettings>(for_one_sequence(*model.draft_model)) : nullptr};
}

CoreSettings CoreSettings::for_engine(const models::LoadedModel& model, const EngineOptions& options) {
  require(options.parallel >= 1 && options.parallel <= most_parallel, "parallel is {}, but must be from 1 to {}",
          options.parallel, most_parallel);
  const std::int64_t step_tokens =
      options.step_tokens.value_or(std::max(usual_step_tokens(model.device), 2 * options.parallel));
  require(step_tokens >= options.parallel && step_tokens <= most_step_tokens,
          "step_tokens is {}, but must be from {}, which is `parallel`, to {}", step_tokens, options.parallel,
          most_step_tokens);
  require(options.kept_tokens >= 0, "kept_tokens is {}, but must be 0 or more", options.kept_tokens);
  require(options.max_slowdown.value_or(2) > 1, "max_slowdown is {}, but must be above 1",
          options.max_slowdown.value_or(2));
  const StepLimits limits = limits_for(model, options.parallel, step_tokens);
  std::uint64_t budget = options.cache_bytes ? *options.cache_bytes : usual_budget(model);
  std::shared_ptr<const CoreSettings> of_draft_model;
  if (const auto& small = model.draft_model) {  // The two caches then hold about as many tokens.
    const auto per_token = [](const ModelInfo& info) {
      return static_cast<double>(std::max<std::uint64_t>(info.cache_bytes, 1)) / static_cast<double>(info.context);
    };
    const double share = per_token(small->info) / (per_token(small->info) + per_token(model.info));
    EngineOptions its = options;
    its.cache_bytes = static_cast<std::uint64_t>(static_cast<double>(budget) * share);
    of_draft_model = std::make_shared<const CoreSettings>(for_engine(*small, its));
    budget -= of_draft_model->pool.bytes();
  }
  return {limits,
          {model.layout,
           {.context = model.info.context,
            .sequences = options.parallel,
            .step_rows = limits.rows,
            .kept_tokens = options.kept_tokens,
            .budget = budget,
            .max_buffer_bytes = model.device.capabilities().max_buffer_bytes,
            .drafts = model.drafts}},
          of_draft_model};
}

Core::Core(const models::LoadedModel& model, const CoreSettings& settings)
    : pool_{settings.pool.groups}, scheduler_{pool_, settings.limits}, runner_{model, settings.limits} {
  step_.starts.resize(settings.pool.groups.size());
  if (model.drafts) drafter_.emplace(model, settings);
}

std::span<const Chunk> Core::step() {
  std::span<const Chunk> chunks;
  has_drafted_ = false;
  try {
    chunks = scheduler_.schedule();
    if (chunks.empty()) return chunks;
    const bool may_draft = add_drafts(chunks);
    step_.clear();
    for (const Chunk& chunk : chunks) describe(chunk);
    make_room();
    for (const PageCopy& copy : pool_.copies()) runner_.memory().copy(copy);
    pool_.copies().clear();
    const double seconds = runner_.run(step_);
    if (drafter_ && may_draft) drafter_->record(std::ssize(step_.tokens), seconds);
  } catch (const Error& error) {
    empty_pool();
    if (error.code() != ErrorCode::out_of_memory || !has_drafted_) throw;
    drafter_.reset();  // Without drafts the step may fit.
    warn("the memory is short, so no more tokens are drafted");
    return step();
  } catch (...) {
    empty_pool();
    throw;
  }
  std::int64_t row = 0;
  for (const Chunk& chunk : chunks) {
    SequenceState& sequence = *chunk.sequence;
    pool_.commit(sequence, chunk.count);
    for (std::int64_t position = chunk.first_logits(); position < chunk.end(); ++position, ++row) {
      if (sequence.generator) sequence.generator->take(position, {&runner_, row, std::span{step_.sampling}});
    }
    sequence.first_logits = std::max(sequence.first_logits, chunk.end());
    sequence.draft_row = row;
    row += std::ssize(sequence.draft);
  }
  return chunks;
}

bool Core::accept_draft(SequenceState& sequence) {
  if (sequence.generator->is_done() || !pool_.commit_guess(sequence)) return false;
  sequence.first_logits = sequence.stored;
  sequence.generator->take_drafted({&runner_, sequence.draft_row++});
  return true;
}

void Core::reserve_kept_pages() {
  for (std::size_t group = 0; group < pool_.groups().size(); ++group) {
    runner_.reserve(group, std::min(pool_.groups()[group].kept, pool_.groups()[group].limit));
  }
}

void Core::commit_ahead() {
  for (std::size_t group = 0; group < pool_.groups().size(); ++group) {
    runner_.memory().commit_ahead(group, pool_.pages(group).size());
  }
}

void Core::reserve(SequenceState& sequence, std::int64_t size) {
  std::int64_t table_words = 0;
  for (std::size_t group = 0; group < pool_.groups().size(); ++group) {
    runner_.reserve(group, pool_.groups()[group].pages_for(size));
    step_.starts[group].reserve(1);
    table_words += pool_.groups()[group].pages_for(size);
  }
  pool_.reserve(sequence, size);
  for (auto* words : {&step_.tokens, &step_.positions, &step_.lengths, &step_.adapters, &step_.sources, &step_.targets,
                      &step_.logit_rows})
    words->reserve(1);
  step_.lists.reserve(table_words + INGOT_CHANGE_WORDS * size);
  runner_.prepare({});
}

/// Returns whether the step is one that may have any.
bool Core::add_drafts(std::span<const Chunk> chunks) {
  const std::optional<std::int64_t> room = drafter_ ? scheduler_.room_for_drafts() : std::nullopt;
  const auto generates = [](const Chunk& chunk) { return chunk.sequence->generator != nullptr; };
  if (!drafter_ || !room || !std::ranges::all_of(chunks, generates)) return false;
  has_drafted_ = drafter_->has_model();
  drafter_->propose(chunks, *room);
  for (const Chunk& chunk : chunks) {
    SequenceState& sequence = *chunk.sequence;
    if (!sequence.draft.empty()) pool_.extend_for_draft(sequence);
    has_drafted_ = has_drafted_ || !sequence.draft.empty();
    sequence.generator->count_drafted(std::ssize(sequence.draft));
  }
  return true;
}

/// A draft's rows are not sampled in the step, since their settings depend on the tokens before them.
void Core::describe(const Chunk& chunk) {
  SequenceState& sequence = *chunk.sequence;
  const std::int64_t count = chunk.count + std::ssize(sequence.draft);
  pool_.describe(sequence, count, step_);
  step_.one_token_each = step_.one_token_each && count == 1;
  for (std::int64_t position = chunk.first; position < chunk.first + count; ++position) {
    if (position >= chunk.first_logits()) {
      const bool is_sampled = sequence.generator != nullptr && position < chunk.end();
      if (const auto settings = is_sampled ? sequence.generator->describe(position, step_.lists) : std::nullopt) {
        step_.sampling.resize(step_.logit_rows.size(), ops::idle_sample_row);
        step_.sampling.push_back(*settings);
      }
      step_.logit_rows.push_back(static_cast<std::int32_t>(step_.tokens.size()));
    }
    step_.tokens.push_back(sequence.token_at(position));
    step_.positions.push_back(static_cast<std::int32_t>(position));
    step_.lengths.push_back(static_cast<std::int32_t>(std::max(sequence.size(), position + 1)));
    step_.adapters.push_back(sequence.scope.adapter);
  }
}

/// The memory doubles, so that it is copied, and the passes are recorded again, only a few times. If that much
/// is no longer free, it grows by what the step needs.
void Core::make_room() {
  for (std::size_t group = 0; group < pool_.groups().size(); ++group) {
    const std::int64_t needed = pool_.pages(group).size();
    const std::int64_t capacity = runner_.memory().capacity(group);
    if (needed <= capacity) continue;
    try {
      runner_.reserve(group, std::clamp(2 * capacity, needed, pool_.groups()[group].limit));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
      runner_.reserve(group, needed);
    }
  }
}

/// After a failed step no page can be trusted.
void Core::empty_pool() {
  pool_ = StatePool{pool_.groups()};
  for (SequenceState* sequence : scheduler_.running()) {
    sequence->stored = 0;
    sequence->blocks.clear();
    sequence->stretches.clear();
    sequence->draft.clear();
    sequence->state = sequence->spare_state = sequence->prompt_state = no_page;
  }
}

}  // namespace ingot::engine
