#pragma once

#include <vector>

#include "ops/gpu/tuning.hpp"

namespace ingot::gpu {

/// The products on SIMD-group matrices, which Apple's GPUs have from the M1 on.
std::vector<const Tuning*> new_metal_tunings();

}  // namespace ingot::gpu
