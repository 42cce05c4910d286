#pragma once

#include "ops/cpu/kernels.hpp"

// The build compiles vector/ once into each namespace of the first four that the target processor family has. The
// others each add one kind of product to a path before them. Call a function only where its instructions exist.
// clang-format off
namespace ingot::cpu {
using SetKernels = void(QuantizedKernels& kernels);
namespace portable { Kernels load_kernels(); SetKernels set_integer_kernels; RoundInput round_input, round_blocks; }
namespace neon { Kernels load_kernels(); SetKernels set_integer_kernels; }
namespace avx2 { Kernels load_kernels(); SetKernels set_integer_kernels; }
namespace avx512 { Kernels load_kernels(); SetKernels set_integer_kernels; }
namespace neon_dotprod { SetKernels set_integer_kernels; }
namespace avx512_vnni { SetKernels set_integer_kernels; }
namespace avx512_bf16 { Kernels load_kernels(); }
namespace amx { Kernels load_kernels(); }
}  // namespace ingot::cpu
// clang-format on
