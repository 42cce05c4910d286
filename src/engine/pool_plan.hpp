#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "nn/state_layout.hpp"

namespace ingot::engine {

/// A sequence never holds more recurrent states between steps: its own, a spare one, and that of its prompt.
inline constexpr std::int64_t held_states = 3;

/// The snapshots of recurrent state that a sequence has room for, besides the states that it holds.
inline constexpr std::int64_t recent_snapshots = 8;

/// The recurrent states for the drafts of one step, which the pool has besides.
inline constexpr std::int64_t draft_states = 6;

struct PoolGroup : nn::StateLayout::Group {
  /// The most pages that a sequence of this many tokens has a use for at once.
  std::int64_t pages_for(std::int64_t tokens) const;

  /// The first page that the token at this position reads.
  std::int64_t first_page(std::int64_t position) const;

  std::int64_t step_rows = 0;
  std::int64_t limit = 0;  ///< This and the next are those of a PageList.
  std::int64_t kept = 0;
};

struct PoolRequest {
  std::int64_t context = 0;
  std::int64_t sequences = 1;
  std::int64_t step_rows = 0;
  std::int64_t kept_tokens = 0;
  std::optional<std::uint64_t> budget;  ///< In bytes. Without it, every sequence can fill the context.
  std::uint64_t max_buffer_bytes = 0;   ///< 0 if there is no limit.
  bool drafts = false;
};

/// How a budget of bytes is shared among the groups of pages.
struct PoolPlan {
  /// One sequence comes first, with as much of the context as fits. The rest goes to the others, as equally long ones
  /// would use it. Throws Error (out_of_memory) if not even one token fits.
  PoolPlan(const nn::StateLayout& layout, const PoolRequest& request);

  std::uint64_t bytes() const;

  std::int64_t context = 0;  ///< The longest sequence that it holds.
  std::vector<PoolGroup> groups;
};

}  // namespace ingot::engine
