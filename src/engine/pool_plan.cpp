#include "engine/pool_plan.hpp"

#include <algorithm>
#include <functional>
#include <ingot/bytes.hpp>
#include <utility>

#include "base/fail.hpp"
#include "engine/prefix_tree.hpp"

namespace ingot::engine {
namespace {

/// Kernels number the tokens of a cache with 32 bits.
constexpr std::int64_t most_pages = (std::int64_t{1} << 30) / page_tokens;

/// The greatest number up to `most` that fits, or 0.
std::int64_t greatest_fitting(std::int64_t most, const std::function<bool(std::int64_t)>& fits) {
  std::int64_t least = 0;
  while (least < most) {
    const std::int64_t middle = most - (most - least) / 2;
    if (fits(middle)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

}  // namespace

std::int64_t PoolGroup::pages_for(std::int64_t tokens) const {
  if (tokens == 0) return 0;
  if (is_recurrent) return held_states + std::min(tokens / page_tokens, recent_snapshots);
  const std::int64_t all = divide_up(tokens, page_tokens);
  return window ? std::min(all, divide_up(*window - 1 + step_rows, page_tokens) + 1) : all;
}

std::int64_t PoolGroup::first_page(std::int64_t position) const {
  return window ? std::max<std::int64_t>(0, position + 1 - *window) / page_tokens : 0;
}

PoolPlan::PoolPlan(const nn::StateLayout& layout, const PoolRequest& request) {
  for (const nn::StateLayout::Group& group : layout.groups) groups.push_back({group, request.step_rows});
  const auto set_limits = [&](std::int64_t longest, std::int64_t others, std::int64_t extra_pages) {
    double total = 0;
    bool fits = true;
    for (PoolGroup& group : groups) {
      group.limit = std::max(group.pages_for(longest), request.sequences * group.pages_for(others)) + extra_pages;
      total += static_cast<double>(group.limit) * static_cast<double>(group.page_bytes);
      const std::uint64_t buffer = request.max_buffer_bytes / std::max<std::uint64_t>(1, group.largest_part);
      fits = fits && group.limit <= most_pages &&
             (request.max_buffer_bytes == 0 || std::cmp_less_equal(group.limit, buffer));
    }
    return !request.budget || (fits && total <= static_cast<double>(*request.budget));
  };

  context = greatest_fitting(request.context, [&](std::int64_t tokens) { return set_limits(tokens, 0, 0); });
  if (context == 0) {
    set_limits(1, 0, 0);
    fail(ErrorCode::out_of_memory, "the cache may take {}, but a sequence needs at least {}",
         format_bytes(request.budget.value_or(0)), format_bytes(bytes()));
  }
  const std::int64_t others =
      greatest_fitting(context, [&](std::int64_t tokens) { return set_limits(context, tokens, 0); });
  const std::int64_t kept = std::min(divide_up(request.kept_tokens, page_tokens), most_pages);
  const std::int64_t useful = others < context ? most_pages : kept;
  set_limits(context, others,
             greatest_fitting(useful, [&](std::int64_t pages) { return set_limits(context, others, pages); }));
  for (PoolGroup& group : groups) {
    const bool is_bounded = group.is_recurrent || group.window;
    group.kept = std::max(kept, is_bounded ? group.pages_for(context) : 0);
    if (!group.is_recurrent || !request.drafts) continue;
    group.kept += draft_states;
    if (!request.budget) group.limit += draft_states;
  }
}

std::uint64_t PoolPlan::bytes() const {
  std::uint64_t total = 0;
  for (const PoolGroup& group : groups) total += group.limit * group.page_bytes;
  return total;
}

}  // namespace ingot::engine
