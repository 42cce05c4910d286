#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/step.hpp"

namespace ingot::engine {

using BlockId = std::int32_t;
inline constexpr BlockId no_block = -1;

/// The pages of one group, counted by reference. One that nobody holds keeps its contents, and its place in the prefix
/// tree, until it is taken again.
class PageList {
 public:
  /// Where the prefix tree names a page.
  struct Place {
    BlockId block = no_block;
    std::size_t entry = 0;
  };

  /// There are at most `limit` pages. Beyond `kept` of them, the list reuses what it can before it grows.
  PageList(std::int64_t limit, std::int64_t kept) : limit_{limit}, kept_{kept} {}

  std::int64_t size() const { return std::ssize(pages_); }
  std::int64_t held() const { return held_; }
  std::int64_t available() const { return limit_ - held_; }

  /// Holds a page that is empty, new, or else has been idle longest. One must be available.
  PageId take();

  void hold(PageId page);
  void release(PageId page);

  /// A held page is likely to be wanted again. Up to `kept` such pages stay, besides the others, until the limit.
  void favour(PageId page) { pages_[page].is_favoured = true; }

  bool is_held(PageId page) const { return pages_[page].holders > 0; }

  Place& place_of(PageId page) { return pages_[page].place; }

  void reserve(std::int64_t pages) { pages_.reserve(pages); }

 private:
  struct Page {
    std::int32_t holders = 0;
    bool is_favoured = false;
    Place place;
    PageId older = no_page;  ///< This and the next link the idle pages.
    PageId newer = no_page;
  };

  /// Of idle pages, in the order in which they are taken.
  struct Queue {
    PageId oldest = no_page;
    PageId newest = no_page;
    std::int64_t size = 0;
  };

  /// None if the list should grow.
  PageId choose_idle() const;

  Queue& queue_of(PageId page) { return pages_[page].is_favoured ? favoured_ : idle_; }
  void link(Queue& queue, PageId older, PageId newer);

  std::int64_t limit_;
  std::int64_t kept_;
  std::int64_t held_ = 0;
  std::vector<Page> pages_;
  Queue idle_;
  Queue favoured_;
};

}  // namespace ingot::engine
