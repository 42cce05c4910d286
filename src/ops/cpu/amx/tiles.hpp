#pragma once

#include <array>
#include <cstdint>

#include "ops/cpu/layout.hpp"

// Intel's eight tile registers, each of up to 16 rows of 64 bytes. The instructions are assembly, since the compilers'
// intrinsics take no tile that is a template's argument, and hide from GCC that they touch memory.
namespace ingot::cpu::amx {

/// The calling thread's tiles have these numbers of rows while it lives. One with none must not be used.
class TileShapes {
 public:
  explicit TileShapes(const std::array<std::int64_t, 8>& rows) {
    struct alignas(line_bytes) {
      std::uint8_t palette = 1;
      std::array<std::uint8_t, 15> reserved{};
      std::array<std::uint16_t, 16> row_bytes{};
      std::array<std::uint8_t, 16> rows{};
    } shapes;
    for (std::size_t tile = 0; tile < rows.size(); ++tile) {
      shapes.rows[tile] = static_cast<std::uint8_t>(rows[tile]);
      shapes.row_bytes[tile] = rows[tile] > 0 ? line_bytes : 0;
    }
    asm volatile("ldtilecfg (%0)" : : "r"(&shapes) : "memory");
  }
  ~TileShapes() { asm volatile("tilerelease"); }
  TileShapes(const TileShapes&) = delete;
  TileShapes& operator=(const TileShapes&) = delete;
};

template <int tile>
void load_tile(const void* first_row, std::int64_t stride_bytes) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(first_row), "r"(stride_bytes), "i"(tile) : "memory");
}

template <int tile>
void store_tile(void* first_row, std::int64_t stride_bytes) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(first_row), "r"(stride_bytes), "i"(tile) : "memory");
}

template <int tile>
void clear_tile() {
  asm volatile("tilezero %%tmm%c0" : : "i"(tile));
}

/// Adds to each row of `sums` that row of x, in signed bytes, times 16 lines of unsigned levels.
template <int sums, int x, int levels>
void add_byte_products() {
  asm volatile("tdpbsud %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(sums), "i"(x), "i"(levels));
}

/// The same for pairs of bf16, and sums of f32.
template <int sums, int x, int weights>
void add_pair_products() {
  asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(sums), "i"(x), "i"(weights));
}

}  // namespace ingot::cpu::amx
