#pragma once

#include <ingot/ops.hpp>
#include <span>

#include "ops/cpu/layout.hpp"

namespace ingot::cpu {

/// The CPU's KV cache: pages of 64 positions, and in each page, for each head, two packed matrices: the keys
/// [64, head size], then the transposed values [head size, 64]. Both halves of attention are then ordinary products.
///
/// In i8 the two matrices are those of bf16 with a byte for each element. The scales of the 64 keys follow them, and
/// then those of the values.
class CacheLayout {
 public:
  static constexpr std::int64_t page_tokens = KvCache::page_tokens;

  CacheLayout(std::byte* data, const KvCacheOptions& options)
      : data_{data},
        options_{options},
        key_bytes_{stored_bytes(keys_at(nullptr).bytes_for(page_tokens))},
        value_bytes_{stored_bytes(values_at(nullptr).bytes_for(options.head_size))},
        head_bytes_{key_bytes_ + value_bytes_ + (has_scales() ? 2 * page_tokens * std::int64_t{sizeof(float)} : 0)} {}

  const KvCacheOptions& options() const { return options_; }

  /// Throws std::overflow_error for options whose layout cannot be addressed.
  static std::uint64_t bytes_for(const KvCacheOptions& options) {
    // A Shape checks its product, and this one bounds the constructor's.
    [[maybe_unused]] const Shape head{2, page_tokens, divide_up(options.head_size, panel_rows), line_bytes};
    const CacheLayout layout{nullptr, options};
    return Shape{divide_up(options.capacity, page_tokens), options.heads, layout.head_bytes_}.count();
  }

  bool has_scales() const { return options_.type == ElementType::i8; }

  /// Where a head's keys, values and scales lie in a page.
  std::span<std::byte> keys(std::int64_t page, std::int64_t head) const {
    std::byte* start = data_ + (page * options_.heads + head) * head_bytes_;
    return {start, start + key_bytes_};
  }
  std::span<std::byte> values(std::int64_t page, std::int64_t head) const {
    std::byte* start = keys(page, head).data() + key_bytes_;
    return {start, start + value_bytes_};
  }
  float* key_scales(std::int64_t page, std::int64_t head) const {
    return reinterpret_cast<float*>(values(page, head).data() + value_bytes_);
  }
  float* value_scales(std::int64_t page, std::int64_t head) const { return key_scales(page, head) + page_tokens; }

  /// The matrices that start at these addresses, in a type of float.
  Panels keys_at(std::byte* start) const { return {start, float_type(), options_.head_size}; }
  Panels values_at(std::byte* start) const { return {start, float_type(), page_tokens}; }

 private:
  ElementType float_type() const { return has_scales() ? ElementType::bf16 : options_.type; }
  std::int64_t stored_bytes(std::int64_t as_floats) const { return has_scales() ? as_floats / 2 : as_floats; }

  std::byte* data_;
  KvCacheOptions options_;
  std::int64_t key_bytes_;
  std::int64_t value_bytes_;
  std::int64_t head_bytes_;
};

}  // namespace ingot::cpu
