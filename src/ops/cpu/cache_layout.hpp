#pragma once

#include <ingot/ops.hpp>

#include "ops/cpu/layout.hpp"

namespace ingot::cpu {

/// The CPU's KV cache: blocks of 128 positions, and in each block, for each head, two packed matrices: the keys
/// [128, head size], then the transposed values [head size, 128]. Both halves of attention are then ordinary products.
class CacheLayout {
 public:
  static constexpr std::int64_t block_size = 128;

  CacheLayout(std::byte* data, const KvCacheOptions& options)
      : data_{data},
        options_{options},
        key_bytes_{Panels{nullptr, options.type, options.head_size}.bytes_for(block_size)},
        head_bytes_{key_bytes_ + Panels{nullptr, options.type, block_size}.bytes_for(options.head_size)} {}

  const KvCacheOptions& options() const { return options_; }

  /// How far a head's values lie from its keys, and its keys from those in the next block.
  std::int64_t key_bytes() const { return key_bytes_; }
  std::int64_t block_bytes() const { return options_.heads * head_bytes_; }

  /// Throws std::overflow_error for options whose layout cannot be addressed.
  static std::uint64_t bytes_for(const KvCacheOptions& options) {
    // A Shape checks its product, and this one bounds the constructor's.
    [[maybe_unused]] const Shape head{2, block_size, divide_up(options.head_size, panel_rows), line_bytes};
    const CacheLayout layout{nullptr, options};
    return Shape{divide_up(options.capacity, block_size), options.heads, layout.head_bytes_}.count();
  }

  Panels keys(std::int64_t block, std::int64_t head) const {
    return {start(block, head), options_.type, options_.head_size};
  }

  Panels values(std::int64_t block, std::int64_t head) const {
    return {start(block, head) + key_bytes_, options_.type, block_size};
  }

 private:
  std::byte* start(std::int64_t block, std::int64_t head) const {
    return data_ + (block * options_.heads + head) * head_bytes_;
  }

  std::byte* data_;
  KvCacheOptions options_;
  std::int64_t key_bytes_;
  std::int64_t head_bytes_;
};

}  // namespace ingot::cpu
