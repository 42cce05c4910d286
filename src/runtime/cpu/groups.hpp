#pragma once

#include <cstdint>
#include <ingot/detail/kernel_file.hpp>

#include "runtime/cpu/task.hpp"

namespace ingot::cpu {

/// The coordinates of item `index` of a box, with x fastest.
constexpr detail::Axes coordinates(std::int64_t index, detail::Axes box) {
  return {static_cast<std::uint32_t>(index % box.x), static_cast<std::uint32_t>(index / box.x % box.y),
          static_cast<std::uint32_t>(index / box.x / box.y)};
}

constexpr void move_to(detail::Place& place, detail::Axes group, detail::Axes local) {
  const detail::Axes size = place.group_size;
  place.group = group;
  place.local = local;
  place.global = {group.x * size.x + local.x, group.y * size.y + local.y, group.z * size.z + local.z};
}

/// Runs some groups of a group kernel on the calling thread. `launch` has the arguments and the sizes.
/// Throws Error (invalid_argument) if a group's threads do not all reach the same barriers and subgroup calls.
void run_groups(const detail::CpuKernel& kernel, const detail::Row& launch, Interval groups);

}  // namespace ingot::cpu
