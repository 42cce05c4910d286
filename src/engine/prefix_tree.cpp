#include "engine/prefix_tree.hpp"

#include <utility>

namespace ingot::engine {

PrefixTree::PrefixTree(std::size_t entries_per_block)
    : entries_per_block_{entries_per_block}, blocks_{{.holders = 1}}, entries_(entries_per_block, no_page) {}

BlockId PrefixTree::add(BlockId parent, const Scope& scope) {
  Scope own_scope = parent == root ? scope : Scope{};
  if (first_unused_ == no_block) {
    entries_.resize((blocks_.size() + 1) * entries_per_block_, no_page);
    blocks_.emplace_back();
    first_unused_ = static_cast<BlockId>(blocks_.size() - 1);
  }
  const BlockId block = std::exchange(first_unused_, blocks_[first_unused_].next_sibling);
  blocks_[block] = {.parent = parent,
                    .next_sibling = std::exchange(blocks_[parent].first_child, block),
                    .holders = 1,
                    .is_open = true,
                    .scope = std::move(own_scope)};
  hold(parent);
  return block;
}

void PrefixTree::release(BlockId block) {
  for (; --blocks_[block].holders == 0; block = blocks_[block].parent) {
    BlockId* link = &blocks_[blocks_[block].parent].first_child;
    while (*link != block) link = &blocks_[*link].next_sibling;
    *link = std::exchange(blocks_[block].next_sibling, std::exchange(first_unused_, block));
  }
}

void PrefixTree::reserve(std::int64_t blocks) {
  blocks_.reserve(blocks + 1);
  entries_.reserve((blocks + 1) * entries_per_block_);
}

}  // namespace ingot::engine
