#pragma once

#include <cstdint>
#include <string>

namespace ingot {

/// Bytes of the widest CPU vector (AVX-512), and the alignment of every CPU allocation.
inline constexpr std::uint64_t cpu_simd_alignment = 64;

/// Threads in a CUDA warp.
inline constexpr int cuda_warp_size = 32;

/// A size for people, in binary units: 512 gives "512 B" and 1536 gives "1.50 KiB".
std::string format_bytes(std::uint64_t bytes);

}  // namespace ingot
