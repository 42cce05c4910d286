#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/ops.hpp>
#include <optional>
#include <vector>

namespace ingot::nn {

/// What a model's layers remember of a sequence, as their calls in one pass declare it. It lives in pages. The layers
/// of a group have their parts of a page under one number, so they share a page table.
struct StateLayout {
  struct Group {
    /// Whether a page is the state of every convolution and recurrence after one token. Otherwise it is the keys and
    /// values of KvCache::page_tokens tokens.
    bool is_recurrent = false;
    std::optional<std::int64_t> window;
    std::uint64_t page_bytes = 0;
    std::uint64_t largest_part = 0;  ///< The most bytes that one layer has in a page.
  };

  struct Layer {
    std::size_t group;
    Shape shape;  ///< Of its part of one page, whose first axis is the tokens, or 1.
    ElementType type;
    std::uint64_t page_bytes;
  };

  std::vector<Group> groups;
  std::vector<Layer> layers;
  std::vector<std::size_t> layer_of_call;    ///< Calls of attention with the same keys and values have one layer.
  std::optional<std::int64_t> short_length;  ///< The state of a longer sequence is another, from its first token on.
  bool is_causal = true;
};

/// Builds a StateLayout from the calls of a pass.
class StateDeclarations {
 public:
  /// A window of `context` tokens or more counts as none.
  StateDeclarations(ElementType cache_type, std::int64_t context) : cache_type_{cache_type}, context_{context} {}

  void add_cache(const Tensor& keys, const Tensor& values, const AttentionOptions& options);
  void add_recurrent(const Shape& state);
  void add_length_limit(std::int64_t tokens);

  const StateLayout& layout() const { return layout_; }

 private:
  struct Cached {
    Tensor keys;
    Tensor values;
    std::size_t layer;
  };

  void add_layer(const StateLayout::Group& kind, const Shape& shape, ElementType type, std::uint64_t page_bytes);

  ElementType cache_type_;
  std::int64_t context_;
  StateLayout layout_;
  std::vector<Cached> cached_;
};

}  // namespace ingot::nn
