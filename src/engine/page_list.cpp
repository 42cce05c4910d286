#include "engine/page_list.hpp"

#include <algorithm>

namespace ingot::engine {

PageId PageList::take() {
  const bool reuses =
      oldest_ != no_page && (pages_[oldest_].place.block == no_block || size() >= std::min(kept_, limit_));
  if (reuses) {
    const PageId page = oldest_;
    hold(page);
    return page;
  }
  pages_.push_back({.holders = 1});
  ++held_;
  return static_cast<PageId>(size() - 1);
}

void PageList::hold(PageId page) {
  if (pages_[page].holders++ > 0) return;
  ++held_;
  link(pages_[page].older, pages_[page].newer);
}

void PageList::release(PageId page) {
  if (--pages_[page].holders > 0) return;
  --held_;
  const bool is_empty = pages_[page].place.block == no_block;
  const PageId older = is_empty ? no_page : newest_;
  const PageId newer = is_empty ? oldest_ : no_page;
  link(older, page);
  link(page, newer);
}

void PageList::link(PageId older, PageId newer) {
  (older == no_page ? oldest_ : pages_[older].newer) = newer;
  (newer == no_page ? newest_ : pages_[newer].older) = older;
}

}  // namespace ingot::engine
