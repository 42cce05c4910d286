#pragma once

#include <cstddef>
#include <ingot/buffer.hpp>
#include <ingot/graph.hpp>
#include <memory>
#include <vector>

#include "runtime/cpu/task.hpp"
#include "runtime/driver.hpp"

namespace ingot::cpu {

std::unique_ptr<runtime::Driver> open_driver();

/// Where a buffer of the CPU device lies.
std::byte* address_of(const Buffer& buffer);

/// A Graph that runs `tasks`, which use `buffers`, in order and in one parallel region.
Graph make_graph(std::vector<Task> tasks, std::vector<Buffer> buffers);

/// The steps of a Graph of the CPU device. They keep it alive.
std::vector<Task> tasks_of(const Graph& graph);

}  // namespace ingot::cpu
