#include "ops/cpu/paged_cache.hpp"

#include <algorithm>
#include <array>

#include "ops/attention_limits.hpp"
#include "ops/backend.hpp"
#include "ops/cpu/lowering.hpp"
#include "tensor/conversion.hpp"

namespace ingot::cpu {
namespace {

CacheLayout layout_of_cache(const Tensor& cache) {
  return {bytes_of(cache), {cache.shape()[0], cache.shape()[1], cache.shape()[2], cache.type()}};
}

template <class T>
void narrow_head(const float* elements, std::int64_t size, T* out) {
  if constexpr (std::is_same_v<T, float>) {
    std::copy_n(elements, size, out);
  } else {
    std::transform(elements, elements + size, out, [](float x) { return tensor::round_to_bf16(x); });
    if (size % 2 != 0) out[size] = {};
  }
}

/// A key becomes a row of its page, and a value a column.
template <class T>
void store_head(const Panels& keys, const Panels& values, std::int64_t place, const float* key, const float* value,
                std::int64_t size) {
  constexpr std::int64_t lane = line_depth(element_type_of<T>());
  std::array<T, ops::max_head_size> narrowed;
  narrow_head(key, size, narrowed.data());
  T* line = &keys.at<T>(place, 0);
  for (std::int64_t i = 0; i < size; i += lane, line += panel_rows * lane) std::copy_n(&narrowed[i], lane, line);

  narrow_head(value, size, narrowed.data());
  for (std::int64_t first = 0; first < size; first += panel_rows) {
    line = &values.at<T>(first, place);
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
  const auto store_as = options.type == ElementType::f32 ? store_head<float> : store_head<BFloat16>;
  store_as(layout_.keys(page, head), layout_.values(page, head), position % CacheLayout::page_tokens, keys_ + first,
           values_ + first, options.head_size);
}

}  // namespace ingot::cpu
