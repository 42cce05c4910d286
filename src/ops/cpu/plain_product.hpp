#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/cpu/product.hpp"

namespace ingot::cpu {

/// out [rows, columns] = addend + x [rows, depth] * b, where b is in the plain layout. It is packed block by block, and
/// each block is used while it is in the cache.
struct PlainProduct {
  Rows<const float> x;
  Rows<const float> b;  ///< [depth, columns], or the reverse if it is transposed.
  bool b_transposed = false;
  Rows<const float> addend;
  Rows<float> out;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  Rows<const BFloat16> narrowed;       ///< May stand for x, where `narrows` allows it. b is then rounded to bf16 too.
  Panels packed_b;                     ///< With `narrowed`, it may stand for b, from a column that starts a line.
  std::int64_t following_columns = 0;  ///< Those of b that this thread is likely to need next.
};

/// What a block takes of a worker's scratch memory.
inline constexpr std::int64_t plain_block_bytes = std::int64_t{192} << 10;

/// On the calling thread.
void multiply_plain(const PlainProduct& product, std::byte* scratch);

}  // namespace ingot::cpu
