#pragma once

#include <memory>
#include <span>

#include "runtime/driver.hpp"
#include "runtime/opencl/context.hpp"

namespace ingot::opencl {

std::unique_ptr<runtime::Queue> queue_over(Context& context, Owned<cl_command_queue> handle, bool is_callers);

/// Gives each launch a cl_kernel of its own, with its arguments set.
std::shared_ptr<const runtime::Recorded> bind_commands(std::span<const runtime::Command> commands);

/// Makes a simulator's queue asynchronous. Its `native` is the exception, and waits for the queued work.
std::unique_ptr<runtime::Queue> on_own_thread(std::unique_ptr<runtime::Queue> queue);

}  // namespace ingot::opencl
