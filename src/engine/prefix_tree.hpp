#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <ingot/ops.hpp>
#include <ingot/tokenizer.hpp>
#include <span>
#include <string>
#include <vector>

#include "engine/page_list.hpp"

namespace ingot::engine {

inline constexpr std::int64_t page_tokens = KvCache::page_tokens;

/// Sequences share state only within one of these.
struct Scope {
  std::string name;
  bool is_long = false;  ///< Past StateLayout::short_length.
  std::int32_t adapter = -1;

  bool operator==(const Scope&) const = default;
};

/// The tokens whose state the pool has. A block is up to a page of them, and its ancestors are all that came before.
/// It has a row of entries, which name the pages with that state. Tokens are compared, never hashed.
class PrefixTree {
 public:
  static constexpr BlockId root = 0;

  struct Block {
    BlockId parent = no_block;
    BlockId first_child = no_block;
    BlockId next_sibling = no_block;
    std::int32_t holders = 0;  ///< Sequences, children and pages. It goes with the last of them.
    bool is_open = false;      ///< A sequence is appending to it.
    std::int64_t size = 0;
    Scope scope{};  ///< Of a child of the root: that of the sequences which may find it.
    std::array<TokenId, page_tokens> tokens{};
  };

  explicit PrefixTree(std::size_t entries_per_block);

  Block& operator[](BlockId block) { return blocks_[block]; }
  const Block& operator[](BlockId block) const { return blocks_[block]; }

  PageId& entry(BlockId block, std::size_t index) { return entries_[block * entries_per_block_ + index]; }
  PageId entry(BlockId block, std::size_t index) const { return entries_[block * entries_per_block_ + index]; }

  /// An empty, open block, which the caller holds.
  BlockId add(BlockId parent, const Scope& scope);

  void hold(BlockId block) { ++blocks_[block].holders; }
  void release(BlockId block);

  void reserve(std::int64_t blocks);

  /// Calls `visit(block, first, common)` for each block, from position `first` on, whose ancestors have the same tokens
  /// as `tokens`, and which has `common` more of them. Its descendants are passed over if that returns false.
  template <class Visit>
  void for_each_match(const Scope& scope, std::span<const TokenId> tokens, const Visit& visit) const {
    std::int64_t first = 0;
    for (BlockId id = blocks_[root].first_child; id != no_block;) {
      const Block& block = blocks_[id];
      const std::span own = std::span{block.tokens}.first(block.size);
      const std::int64_t common = std::ranges::mismatch(own, tokens.subspan(first)).in1 - own.begin();
      const bool is_in_scope = first > 0 || block.scope == scope;
      if (is_in_scope && common > 0 && visit(id, first, common) && common == page_tokens &&
          block.first_child != no_block) {
        id = block.first_child;
        first += page_tokens;
        continue;
      }
      for (; id != root && blocks_[id].next_sibling == no_block; id = blocks_[id].parent) first -= page_tokens;
      id = blocks_[id].next_sibling;
    }
  }

 private:
  std::size_t entries_per_block_;
  std::vector<Block> blocks_;
  std::vector<PageId> entries_;
  BlockId first_unused_ = no_block;  ///< They are linked as siblings.
};

}  // namespace ingot::engine
