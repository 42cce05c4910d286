#pragma once

#include <cstdint>
#include <string>

#include "ops/cpu/kernels.hpp"

namespace ingot::cpu::amx {

// Both are MatrixKernels.
void multiply_pairs(const Tile& tile, std::int64_t rows, std::int64_t panels);
void multiply_levels(const Tile& tile, std::int64_t rows, std::int64_t panels);

/// Compares those with the AVX-512 tiles of `kernels` on a sample, and adds them if they agree. Returns why not, or
/// nothing. The system must have allowed the process to use the tiles.
std::string add_if_right(Kernels& kernels);

}  // namespace ingot::cpu::amx
