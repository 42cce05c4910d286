// The checks of a launch, which are the same on every device. They format nothing unless they fail.
#include <algorithm>
#include <ingot/stream.hpp>
#include <limits>
#include <new>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "runtime/kernel_state.hpp"
#include "runtime/stream_state.hpp"

namespace ingot {
namespace {

using runtime::Function;

constexpr std::int64_t max_threads = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t max_upper_groups = 65535;
constexpr std::uint64_t argument_alignment = 4;

template <class... Args>
[[noreturn]] void refuse(const Function& function, fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorCode::invalid_argument, "launch of {}: {}", function.name,
       fmt::format(format, std::forward<Args>(args)...));
}

std::string to_string(Size3 size) { return fmt::format("{} x {} x {}", size.x, size.y, size.z); }

bool is_within(Size3 size, std::int64_t least, Size3 most) {
  return std::min({size.x, size.y, size.z}) >= least && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

/// Whole subgroups along x, where the kernel allows them.
Size3 usual_group(const Function& function, Size3 items) {
  constexpr std::int64_t subgroup = 32;
  const auto threads = std::min<std::int64_t>({256, function.max_group_size, function.max_group_sides.x});
  if (threads < subgroup) return threads;
  if (items.y == 1) return threads / subgroup * subgroup;
  return {subgroup, std::min(threads / subgroup, function.max_group_sides.y)};
}

void set_sizes(runtime::Launch& launch, const detail::Access::State<Grid>& grid) {
  const Function& function = *launch.function;
  const Size3 group = grid.group_size ? *grid.group_size : usual_group(function, grid.count);
  if (!is_within(group, 1, function.max_group_sides) || group.x * group.y * group.z > function.max_group_size) {
    refuse(function, "a group of {} threads is empty or too large: it takes {}, within {}", to_string(group),
           function.max_group_size, to_string(function.max_group_sides));
  }
  if (!is_within(grid.count, 0, {max_threads, max_threads, max_threads})) {
    refuse(function, "the size {} is negative or over {}", to_string(grid.count), max_threads);
  }
  Size3 groups = grid.count;
  if (grid.counts_items)
    groups = {divide_up(groups.x, group.x), divide_up(groups.y, group.y), divide_up(groups.z, group.z)};
  if (groups.x * group.x > max_threads || std::max(groups.y, groups.z) > max_upper_groups) {
    refuse(function, "{} groups are more than {}", to_string(groups),
           to_string({max_threads / group.x, max_upper_groups, max_upper_groups}));
  }
  launch.groups = groups;
  launch.group_size = group;
}

void set_parameters(runtime::Launch& launch, std::span<const std::byte> parameters) {
  const Function& function = *launch.function;
  if (function.parameter_bytes && parameters.size() != *function.parameter_bytes) {
    refuse(function, "its parameters take {} bytes, but the struct given has {}", *function.parameter_bytes,
           parameters.size());
  }
  if (parameters.size() > max_kernel_parameter_bytes) {
    refuse(function, "the parameters take {} bytes, over the limit of {}", parameters.size(),
           max_kernel_parameter_bytes);
  }
  launch.parameter_bytes = parameters.size();
  std::ranges::copy(parameters, launch.parameters.begin());
}

bool serves_as_device_memory(const Buffer& buffer) {
  return buffer.memory() == Memory::device ||
         (buffer.memory() == Memory::host && buffer.device().capabilities().kernels_take_host_memory);
}

void set_buffers(runtime::Launch& launch, Device device, std::span<const Buffer* const> buffers) {
  const Function& function = *launch.function;
  if (buffers.size() != function.arguments.size() || buffers.size() > max_kernel_buffers) {
    refuse(function, "it takes {} buffers, not {}", function.arguments.size(), buffers.size());
  }
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = *buffers[i];
    new (&launch.buffers[i]) runtime::Range{runtime::range_of(buffer, device)};  // A copy would stall on its stores.
    if (buffer.size() == 0) continue;
    if (buffer.device() != device)
      refuse(function, "buffer {} is on {} but the stream is on {}", i, buffer.device().id(), device.id());
    const bool wants_constant = function.arguments[i] == runtime::Argument::constant;
    if (wants_constant ? buffer.memory() != Memory::constant : !serves_as_device_memory(buffer)) {
      refuse(function, "buffer {} must be {} memory", i, wants_constant ? "constant" : "device");
    }
    if (launch.buffers[i].offset % argument_alignment != 0) {
      refuse(function, "buffer {} is a slice whose offset is no multiple of {} bytes", i, argument_alignment);
    }
  }
}

}  // namespace

void Stream::launch(const Kernel& kernel, const Grid& grid, std::span<const std::byte> parameters,
                    std::span<const Buffer> buffers) const {
  std::vector<const Buffer*> list;
  for (const Buffer& buffer : buffers) list.push_back(&buffer);
  submit_launch(kernel, grid, parameters, list);
}

void Stream::submit_launch(const Kernel& kernel, const Grid& grid, std::span<const std::byte> parameters,
                           std::span<const Buffer* const> buffers) const {
  const auto& compiled = *detail::Access::state(kernel);
  if (compiled.device != device()) {
    refuse(*compiled.function, "the kernel is for {} but the stream is on {}", compiled.device.id(), device().id());
  }
  runtime::Command command{std::in_place_type<runtime::Launch>};
  auto& launch = std::get<runtime::Launch>(command);
  launch.function = compiled.function;
  set_sizes(launch, detail::Access::state(grid));
  set_parameters(launch, parameters);
  set_buffers(launch, device(), buffers);
  if (std::min({launch.groups.x, launch.groups.y, launch.groups.z}) > 0) state_->run(command, buffers);
}

}  // namespace ingot
