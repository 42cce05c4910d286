#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/ops.hpp>
#include <optional>
#include <vector>

namespace ingot::nn {

/// How the memory of a sequence's caches depends on its capacity.
struct CacheSizes {
  struct Layer {
    std::uint64_t token_bytes;
    std::int64_t most_tokens;
  };

  std::uint64_t bytes_for(std::int64_t capacity) const;

  std::vector<Layer> layers;
};

/// The KV caches of one sequence. Each is made when its layer first attends, so a model need not declare them. That of
/// a layer with a window grows until it is a ring for `max_chunk` tokens at a time.
class Caches {
 public:
  Caches(ElementType type, std::int64_t max_chunk) : type_{type}, max_chunk_{max_chunk} {}

  const KvCache& of_layer(std::size_t index, const Tensor& keys, std::optional<std::int64_t> window);

  std::int64_t capacity() const { return capacity_; }

  /// Keeps the contents.
  void grow(std::int64_t capacity);

  /// Whether the token at `position` still finds every key that it sees, once positions up to `end` have been stored.
  bool serves(std::int64_t position, std::int64_t end) const;

  std::uint64_t bytes() const;
  CacheSizes sizes() const;

 private:
  struct Layer {
    KvCache cache;
    std::optional<std::int64_t> window;
  };

  std::int64_t capacity_for(std::optional<std::int64_t> window, std::int64_t length) const;

  ElementType type_;
  std::int64_t max_chunk_;
  std::int64_t capacity_ = 0;
  std::vector<Layer> layers_;
};

}  // namespace ingot::nn
