#pragma once

#include <hwy/highway.h>

#include "ops/cpu/paths.hpp"

// The files of this folder are compiled once per path, with INGOT_PATH naming its namespace and Highway fixed to its
// instructions. Only code between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE may use those, so that inline functions
// from other headers stay fit for any processor.
namespace ingot::cpu::INGOT_PATH {

namespace hn = hwy::HWY_NAMESPACE;

TileKernels f32_tiles();
TileKernels bf16_tiles();

}  // namespace ingot::cpu::INGOT_PATH
