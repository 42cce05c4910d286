#pragma once

#include "ops/cpu/kernels.hpp"

// The build compiles vector/ once into each of these namespaces that the target processor family has, except the last,
// which adds its own tiles to avx512. Call `load_kernels` only where the instructions exist.
// clang-format off
namespace ingot::cpu {
namespace portable { Kernels load_kernels(); }
namespace neon { Kernels load_kernels(); }
namespace avx2 { Kernels load_kernels(); }
namespace avx512 { Kernels load_kernels(); }
namespace avx512_bf16 { Kernels load_kernels(); }
}  // namespace ingot::cpu
// clang-format on
