#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/cpu/cache_layout.hpp"
#include "ops/node.hpp"

namespace ingot::cpu {

/// The cache of an Attention node, with where each token's sequence lies in it.
class PagedCache {
 public:
  explicit PagedCache(const ops::Node& node);

  const CacheLayout& layout() const { return layout_; }

  bool are_one_sequence(std::int64_t token, std::int64_t other) const {
    return pages_ == nullptr || starts_[token] == starts_[other];
  }

  /// That of a position of the token's sequence. A page that the tables or the cache lack reads as the first.
  std::int64_t page_of(std::int64_t token, std::int64_t position) const {
    return std::max<std::int64_t>(find_page(token, position), 0);
  }

  /// Puts one head of a token's new key and value at its position. Throws Error if there is no such place.
  void store(std::int64_t token, std::int64_t head) const;

 private:
  std::int64_t find_page(std::int64_t token, std::int64_t position) const;

  CacheLayout layout_;
  std::int64_t page_count_;
  std::int64_t limit_;
  const float* keys_;
  const float* values_;
  const std::int32_t* positions_;
  const std::int32_t* pages_;
  const std::int32_t* starts_;
  std::int64_t table_size_;
};

}  // namespace ingot::cpu
