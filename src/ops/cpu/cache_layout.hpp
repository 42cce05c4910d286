#pragma once

#include <ingot/ops.hpp>

#include "ops/cpu/layout.hpp"

namespace ingot::cpu {

/// The CPU's KV cache: pages of 64 positions, and in each page, for each head, two packed matrices: the keys
/// [64, head size], then the transposed values [head size, 64]. Both halves of attention are then ordinary products.
class CacheLayout {
 public:
  static constexpr std::int64_t page_tokens = KvCache::page_tokens;

  CacheLayout(std::byte* data, const KvCacheOptions& options)
      : data_{data},
        options_{options},
        key_bytes_{Panels{nullptr, options.type, options.head_size}.bytes_for(page_tokens)},
        head_bytes_{key_bytes_ + Panels{nullptr, options.type, page_tokens}.bytes_for(options.head_size)} {}

  const KvCacheOptions& options() const { return options_; }

  /// Throws std::overflow_error for options whose layout cannot be addressed.
  static std::uint64_t bytes_for(const KvCacheOptions& options) {
    // A Shape checks its product, and this one bounds the constructor's.
    [[maybe_unused]] const Shape head{2, page_tokens, divide_up(options.head_size, panel_rows), line_bytes};
    const CacheLayout layout{nullptr, options};
    return Shape{divide_up(options.capacity, page_tokens), options.heads, layout.head_bytes_}.count();
  }

  Panels keys(std::int64_t page, std::int64_t head) const {
    return {start(page, head), options_.type, options_.head_size};
  }

  Panels values(std::int64_t page, std::int64_t head) const {
    return {start(page, head) + key_bytes_, options_.type, page_tokens};
  }

 private:
  std::byte* start(std::int64_t page, std::int64_t head) const {
    return data_ + (page * options_.heads + head) * head_bytes_;
  }

  std::byte* data_;
  KvCacheOptions options_;
  std::int64_t key_bytes_;
  std::int64_t head_bytes_;
};

}  // namespace ingot::cpu
