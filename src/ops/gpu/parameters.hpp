#pragma once

#include <cstdint>

namespace ingot::gpu {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

#include "ops/gpu/kernels/parameters.h"

}  // namespace ingot::gpu
