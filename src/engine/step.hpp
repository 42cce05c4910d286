#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/arithmetic.hpp"
#include "ops/sample_settings.h"

namespace ingot::engine {

using PageId = std::int32_t;
inline constexpr PageId no_page = -1;

/// What one step may hold. A row is one token of one sequence.
struct StepLimits {
  std::int64_t sequences = 1;
  std::int64_t rows = 1;
  std::int64_t logit_rows = 1;

  // There are Programs for only a few numbers of rows, so a step is padded to the next of them.
  std::int64_t sizes_per_doubling = 1;
  std::int64_t most_padding = 0;  ///< Rather than pad more, a step leaves some of a prompt to the next.

  std::optional<std::int64_t> short_length{};  ///< See StateLayout.

  std::int64_t size_below(std::int64_t count) const { return count / size_step(count) * size_step(count); }
  std::int64_t padded_rows(std::int64_t count) const { return std::min(round_up(count, size_step(count)), rows); }
  std::int64_t padded_logit_rows(std::int64_t count) const { return std::min(padded_rows(count), logit_rows); }

 private:
  std::int64_t size_step(std::int64_t count) const {
    const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count)));
    return std::max<std::int64_t>(1, power / sizes_per_doubling);
  }
};

struct PageCopy {
  std::size_t group;
  PageId from;
  PageId to;
};

/// All that tells one step from another.
struct Step {
  /// Leaves the memory in place, so that the next step allocates nothing.
  void clear() {
    for (auto* words : {&tokens, &positions, &lengths, &adapters, &sources, &targets, &logit_rows, &lists})
      words->clear();
    for (std::vector<std::int32_t>& of_group : starts) of_group.clear();
    sampling.clear();
    one_token_each = true;
  }

  // For each row.
  std::vector<std::int32_t> tokens;
  std::vector<std::int32_t> positions;
  std::vector<std::int32_t> lengths;  ///< This and the next are its sequence's.
  std::vector<std::int32_t> adapters;
  std::vector<std::vector<std::int32_t>> starts;  ///< For each group, where the row's page table starts in `lists`.
  std::vector<std::int32_t> sources;              ///< This and the next are StateSlots, if the model has such state.
  std::vector<std::int32_t> targets;

  std::vector<std::int32_t> logit_rows;
  std::vector<SampleSettings> sampling;  ///< For the first of those rows; the others are not sampled.
  std::vector<std::int32_t> lists;       ///< Page tables, masks and changes to logits.
  bool one_token_each = true;
};

}  // namespace ingot::engine
