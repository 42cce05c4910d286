#include "engine/core.hpp"

#include <algorithm>

#include "base/fail.hpp"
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
  return {limits, {model.layout, {.context = model.info.context, .step_rows = limits.rows}}};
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
  return {limits,
          {model.layout,
           {.context = model.info.context,
            .sequences = options.parallel,
            .step_rows = limits.rows,
            .kept_tokens = options.kept_tokens,
            .budget = options.cache_bytes ? *options.cache_bytes : usual_budget(model),
            .max_buffer_bytes = model.device.capabilities().max_buffer_bytes}}};
}

Core::Core(const models::LoadedModel& model, const CoreSettings& settings)
    : pool_{settings.pool.groups}, scheduler_{pool_, settings.limits}, runner_{model, settings.limits} {
  step_.starts.resize(settings.pool.groups.size());
}

std::span<const Chunk> Core::step() {
  std::span<const Chunk> chunks;
  try {
    chunks = scheduler_.schedule();
    step_.clear();
    for (const Chunk& chunk : chunks) describe(chunk);
    make_room();
    for (const PageCopy& copy : pool_.copies()) runner_.memory().copy(copy);
    pool_.copies().clear();
    runner_.run(step_);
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
  }
  return chunks;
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
  for (auto* words :
       {&step_.tokens, &step_.positions, &step_.lengths, &step_.sources, &step_.targets, &step_.logit_rows})
    words->reserve(1);
  step_.lists.reserve(table_words + INGOT_CHANGE_WORDS * size);
  runner_.prepare({});
}

void Core::describe(const Chunk& chunk) {
  SequenceState& sequence = *chunk.sequence;
  pool_.describe(sequence, chunk.count, step_);
  step_.one_token_each = step_.one_token_each && chunk.count == 1;
  for (std::int64_t position = chunk.first; position < chunk.end(); ++position) {
    if (position >= chunk.first_logits()) {
      if (const auto settings =
              sequence.generator ? sequence.generator->describe(position, step_.lists) : std::nullopt) {
        step_.sampling.resize(step_.logit_rows.size(), ops::idle_sample_row);
        step_.sampling.push_back(*settings);
      }
      step_.logit_rows.push_back(static_cast<std::int32_t>(step_.tokens.size()));
    }
    step_.tokens.push_back(sequence.tokens[position]);
    step_.positions.push_back(static_cast<std::int32_t>(position));
    step_.lengths.push_back(static_cast<std::int32_t>(sequence.size()));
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
    sequence->state = sequence->spare_state = sequence->prompt_state = no_page;
  }
}

}  // namespace ingot::engine
