#include "engine/page_list.hpp"

namespace ingot::engine {

PageId PageList::take() {
  PageId page = choose_idle();
  if (page == no_page) {
    page = static_cast<PageId>(size());
    pages_.push_back({.holders = 1});
    ++held_;
  } else {
    hold(page);
    pages_[page].is_favoured = false;
  }
  return page;
}

void PageList::hold(PageId page) {
  if (pages_[page].holders++ > 0) return;
  ++held_;
  Queue& queue = queue_of(page);
  link(queue, pages_[page].older, pages_[page].newer);
  --queue.size;
}

void PageList::release(PageId page) {
  if (--pages_[page].holders > 0) return;
  --held_;
  const bool is_empty = pages_[page].place.block == no_block;
  if (is_empty) pages_[page].is_favoured = false;
  Queue& queue = queue_of(page);
  const PageId older = is_empty ? no_page : queue.newest;
  const PageId newer = is_empty ? queue.oldest : no_page;
  link(queue, older, page);
  link(queue, page, newer);
  ++queue.size;
}

PageId PageList::choose_idle() const {
  if (idle_.size > 0 && pages_[idle_.oldest].place.block == no_block) return idle_.oldest;
  if (favoured_.size > kept_) return favoured_.oldest;
  if (size() == limit_) return idle_.size > 0 ? idle_.oldest : favoured_.oldest;
  return size() - favoured_.size >= kept_ ? idle_.oldest : no_page;
}

void PageList::link(Queue& queue, PageId older, PageId newer) {
  (older == no_page ? queue.oldest : pages_[older].newer) = newer;
  (newer == no_page ? queue.newest : pages_[newer].older) = older;
}

}  // namespace ingot::engine
