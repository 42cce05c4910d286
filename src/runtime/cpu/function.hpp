#pragma once

#include "runtime/command.hpp"
#include "runtime/cpu/task.hpp"

namespace ingot::cpu {

/// A portable kernel that the build has compiled for the CPU.
struct Function : runtime::Function {
  /// `launch` outlives the task. Its buffers are at their host addresses.
  virtual Task task(const runtime::Launch& launch) const = 0;
};

}  // namespace ingot::cpu
