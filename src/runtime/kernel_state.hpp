#pragma once

#include <ingot/kernel.hpp>
#include <memory>

#include "runtime/command.hpp"

namespace ingot {

struct Kernel::State {
  Device device;
  std::shared_ptr<const runtime::Function> function;
};

}  // namespace ingot
