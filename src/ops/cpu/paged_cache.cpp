#include "ops/cpu/paged_cache.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "ops/attention_limits.hpp"
#include "ops/backend.hpp"
#include "ops/cpu/lowering.hpp"
#include "tensor/conversion.hpp"

namespace ingot::cpu {
namespace {

CacheLayout layout_of_cache(const Tensor& cache) {
  return {bytes_of(cache), {cache.shape()[0], cache.shape()[1], cache.shape()[2], cache.type()}};
}

/// Returns the scale of the levels, which for a head with a NaN or an infinity is NaN.
float round_head(std::span<const float> head, std::int8_t* levels) {
  constexpr float least_size = 1e-30F;
  auto largest_bits = std::bit_cast<std::int32_t>(least_size);  // Sizes are in the order of their bits.
  for (const float x : head) largest_bits = std::max(largest_bits, std::bit_cast<std::int32_t>(std::abs(x)));
  const auto largest = std::bit_cast<float>(largest_bits);
  if (!std::isfinite(largest)) {
    std::fill_n(levels, head.size(), 0);
    return std::numeric_limits<float>::quiet_NaN();
  }
  std::ranges::transform(head, levels, [factor = 127 / largest](float x) {
    return static_cast<std::int8_t>(x * factor + std::copysign(0.5F, x));
  });
  return largest / 127;
}

template <class T>
void narrow_head(std::span<const float> head, T* out, float* scales, std::int64_t place) {
  if constexpr (std::is_same_v<T, float>) {
    std::ranges::copy(head, out);
  } else {
    if constexpr (std::is_same_v<T, BFloat16>) {
      std::ranges::transform(head, out, [](float x) { return tensor::round_to_bf16(x); });
    } else {
      scales[place] = round_head(head, out);
    }
    if (head.size() % 2 != 0) out[head.size()] = {};
  }
}

/// A key becomes a row of its page, and a value a column.
template <class T>
void store_head(const CacheLayout& layout, std::int64_t page, std::int64_t head, std::int64_t place, const float* key,
                const float* value) {
  constexpr std::int64_t lane = std::is_same_v<T, float> ? 1 : 2;
  constexpr std::int64_t line_elements = panel_rows * lane;
  const std::int64_t size = layout.options().head_size;
  std::array<T, ops::max_head_size> narrowed;
  narrow_head<T>({key, key + size}, narrowed.data(), layout.key_scales(page, head), place);
  T* line = reinterpret_cast<T*>(layout.keys(page, head).data()) +
            place / panel_rows * divide_up(size, lane) * line_elements + place % panel_rows * lane;
  for (std::int64_t i = 0; i < size; i += lane, line += line_elements) std::copy_n(&narrowed[i], lane, line);

  narrow_head<T>({value, value + size}, narrowed.data(), layout.value_scales(page, head), place);
  line = reinterpret_cast<T*>(layout.values(page, head).data()) + place / lane * line_elements + place % lane;
  for (std::int64_t first = 0; first < size; first += panel_rows, line += CacheLayout::page_tokens * panel_rows) {
    for (std::int64_t i = 0; i < std::min(panel_rows, size - first); ++i) line[i * lane] = narrowed[first + i];
  }
}

}  // namespace

PagedCache::PagedCache(const ops::Node& node)
    : layout_{layout_of_cache(node.inputs_of<ops::Attention>().cache)},
      page_count_{divide_up(layout_.options().capacity, CacheLayout::page_tokens)},
      limit_{std::get<ops::Attention>(node.op).limit},
      keys_{data_of(node.inputs_of<ops::Attention>().keys)},
      values_{data_of(node.inputs_of<ops::Attention>().values)},
      positions_{data_of<std::int32_t>(node.inputs_of<ops::Attention>().positions)},
      pages_{data_of<std::int32_t>(node.inputs_of<ops::Attention>().pages)},
      starts_{data_of<std::int32_t>(node.inputs_of<ops::Attention>().starts)},
      table_size_{pages_ ? node.inputs_of<ops::Attention>().pages.shape()[0] : 0} {}

std::int64_t PagedCache::find_page(std::int64_t token, std::int64_t position) const {
  if (!pages_) return position / CacheLayout::page_tokens % page_count_;
  const std::int64_t entry = starts_[token] + position / CacheLayout::page_tokens;
  return entry >= 0 && entry < table_size_ && pages_[entry] < page_count_ ? pages_[entry] : -1;
}

void PagedCache::store(std::int64_t token, std::int64_t head) const {
  const std::int64_t position = positions_[token];
  if (position < 0) return;
  const KvCacheOptions& options = layout_.options();
  const std::int64_t page = position < limit_ ? find_page(token, position) : -1;
  if (page < 0) throw ops::position_past_cache(position, options.capacity);
  const std::int64_t first = (token * options.heads + head) * options.head_size;
  auto* store_as = options.type == ElementType::f32 ? store_head<float> : store_head<BFloat16>;
  if (layout_.has_scales()) store_as = store_head<std::int8_t>;
  store_as(layout_, page, head, position % CacheLayout::page_tokens, keys_ + first, values_ + first);
}

}  // namespace ingot::cpu
