#pragma once

#include <cstddef>
#include <ingot/buffer.hpp>
#include <ingot/stream.hpp>
#include <memory>
#include <span>

#include "runtime/cpu/task.hpp"
#include "runtime/driver.hpp"

namespace ingot::cpu {

std::unique_ptr<runtime::Driver> open_driver();

/// Where a buffer of the CPU device lies.
std::byte* address_of(const Buffer& buffer);

/// Runs `tasks` in order, in one parallel region, as the next work of a stream of the CPU device.
void submit(const Stream& stream, std::span<const Task> tasks);

}  // namespace ingot::cpu
