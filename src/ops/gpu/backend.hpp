#pragma once

#include "ops/backend.hpp"

namespace ingot::gpu {

/// The ops of every device but the CPU, in portable kernels.
const ops::Backend& backend();

}  // namespace ingot::gpu
