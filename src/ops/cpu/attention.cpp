// Attention over the cache of cache_layout.hpp, one block of keys at a time with a running softmax, so that no score
// matrix is stored. A piece takes a band of tokens and all query heads of one cache head, which share their keys.
//
// The blocks are dealt to a fixed number of stripes by their position. Each stripe has a softmax of its own, and the
// stripes are merged in order. When there are too few pieces, as for one token, the stripes go to several, and a last
// task merges them. Either way a query's result has the same bits.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "ops/attention_limits.hpp"
#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "ops/cpu/paged_cache.hpp"
#include "ops/cpu/product.hpp"
#include "tensor/state.hpp"

namespace ingot::cpu {
namespace {

constexpr std::int64_t page_tokens = CacheLayout::page_tokens;
constexpr std::int64_t block_size = 2 * page_tokens;
constexpr std::int64_t stripes = 16;
constexpr std::int64_t band_queries = 48;
constexpr std::int64_t bands_per_thread = 8;
constexpr std::int64_t widened_page_bytes = page_tokens * ops::max_head_size * sizeof(BFloat16);
static_assert(widened_page_bytes + ops::max_head_group * (3 * ops::max_head_size + block_size + 4) * sizeof(float) <=
              scratch_bytes);
static_assert(ops::Attention::ring_step % page_tokens == 0);

/// One query's result over a stripe is its RunningSoftmax, then its mixed values.
constexpr std::int64_t part_header = 2;

struct Sizes {
  explicit Sizes(const ops::Node& node) : Sizes{node.inputs_of<ops::Attention>()} {}
  explicit Sizes(const ops::Attention::Inputs& in)
      : tokens{in.queries.shape()[0]},
        heads{in.queries.shape()[1]},
        head_size{in.queries.shape()[2]},
        cache_heads{in.keys.shape()[1]} {}

  std::int64_t tokens;
  std::int64_t heads;
  std::int64_t head_size;
  std::int64_t cache_heads;
  std::int64_t group = heads / cache_heads;
  std::int64_t band_tokens = std::clamp<std::int64_t>(tokens * cache_heads / (bands_per_thread * cpu_threads()), 1,
                                                      std::max<std::int64_t>(1, band_queries / group));
  std::int64_t bands = divide_up(tokens, band_tokens);
};

Interval blocks_of(Interval keys) { return {keys.begin / block_size, divide_up(keys.end, block_size)}; }

/// Past the blocks if the stripe has none of them.
std::int64_t first_of_stripe(Interval blocks, std::int64_t stripe) {
  return blocks.begin + (stripe + stripes - blocks.begin % stripes) % stripes;
}

/// Among how many pieces the stripes of a band are shared.
std::int64_t splits_for(const Sizes& sizes) {
  const std::int64_t threads = cpu_threads();
  const std::int64_t unsplit = std::max<std::int64_t>(1, sizes.bands * sizes.cache_heads);
  return unsplit % threads == 0 ? 1 : std::min(stripes, divide_up(2 * threads, unsplit));
}

class AttendTask {
 public:
  AttendTask(const ops::Attention& op, const ops::Node& node)
      : op_{op},
        sizes_{node},
        cache_{node},
        queries_{data_of(node.inputs_of(op).queries), sizes_.head_size},
        positions_{data_of<std::int32_t>(node.inputs_of(op).positions)},
        sinks_{data_of(node.inputs_of(op).sinks)},
        out_{data_of(node.outputs[0]), sizes_.head_size},
        parts_{data_of(node.outputs[1]), part_header + sizes_.head_size},
        splits_{node.outputs[1].shape()[1] > 0 ? splits_for(sizes_) : 1} {}

  int pieces() const { return static_cast<int>(splits_ * sizes_.cache_heads * sizes_.bands); }
  bool is_split() const { return splits_ > 1; }

  void operator()(const Piece& piece) const {
    // Late bands see the most keys. They go first, so that the task ends on small pieces.
    const std::int64_t first = (sizes_.bands - 1 - piece.index % sizes_.bands) * sizes_.band_tokens;
    const std::int64_t end = std::min(sizes_.tokens, first + sizes_.band_tokens);
    for (Interval run{first, first}; run.end < end;) {
      run.begin = run.end++;
      while (run.end < end && !op_.one_token_each && continues(run.end)) ++run.end;
      attend(run, piece.index / sizes_.bands / splits_, piece.index / sizes_.bands % splits_,
             reinterpret_cast<float*>(piece.scratch));
    }
  }

  /// Joins the parts of one query.
  void merge(std::int64_t query) const {
    const Interval blocks = blocks_of(keys_seen_by(query / sizes_.heads));
    RunningSoftmax total = no_scores;
    for (std::int64_t stripe = 0; stripe < stripes; ++stripe) {
      const float* part = parts_[query * stripes + stripe];
      if (first_of_stripe(blocks, stripe) >= blocks.end || part[1] == 0) continue;
      kernels_->merge_softmax(total, {out_[query], out_[query + 1]}, {part[0], part[1]}, part + part_header);
    }
    normalize(total, query);
  }

 private:
  static constexpr RunningSoftmax no_scores{std::numeric_limits<float>::lowest(), 0};

  /// Queries of one sequence, one to a row in the order (token, head of the group), and their working memory.
  struct Band {
    Interval tokens;
    std::int64_t cache_head;
    std::int64_t rows;
    Interval keys;       ///< Spans those that its tokens see.
    std::byte* widened;  ///< The levels of the keys or values of one page of i8, as bf16.
    Rows<float> queries;
    Rows<BFloat16> narrowed_queries;  ///< Null unless the products take x in bf16.
    Rows<float> scores;
    Rows<float> mixed;  ///< This and the next are of the current stripe.
    RunningSoftmax* running;
    RunningSoftmax* totals;  ///< Of the stripes before it, whose mixed values are in the result's place.
  };

  /// A band that is all padding, or has none, spans no key that its sequence may lack.
  bool continues(std::int64_t token) const {
    return cache_.are_one_sequence(token - 1, token) && (positions_[token - 1] < 0) == (positions_[token] < 0);
  }

  Interval keys_seen_by(std::int64_t token) const {
    const std::int64_t end = positions_[token] < op_.limit ? std::max<std::int64_t>(positions_[token], -1) + 1 : 0;
    return {std::max<std::int64_t>(0, end - op_.window), end};
  }

  /// Calls `body(row, query)` for each of a band's.
  template <class Body>
  void for_each_query(const Band& band, const Body& body) const {
    std::int64_t row = 0;
    for (std::int64_t token = band.tokens.begin; token < band.tokens.end; ++token) {
      const std::int64_t first = token * sizes_.heads + band.cache_head * sizes_.group;
      for (std::int64_t query = first; query < first + sizes_.group; ++query) body(row++, query);
    }
  }

  void attend(Interval tokens, std::int64_t cache_head, std::int64_t split, float* scratch) const {
    if (op_.one_token_each) {
      const std::int64_t block = std::max<std::int64_t>(positions_[tokens.begin], 0) / block_size;
      if (block % stripes % splits_ == split) cache_.store(tokens.begin, cache_head);
    }
    const Band band = start_band(tokens, cache_head, scratch);
    const Interval blocks = blocks_of(band.keys);
    for (std::int64_t stripe = split; stripe < stripes; stripe += splits_) {
      const std::int64_t first = first_of_stripe(blocks, stripe);
      if (first >= blocks.end) continue;
      std::fill_n(band.running, band.rows, no_scores);
      std::fill(band.mixed[0], band.mixed[band.rows], 0.0F);
      for (std::int64_t block = first; block < blocks.end; block += stripes) {
        // What follows is the stripe's next block, or the first of the next stripe.
        const std::int64_t next = block + stripes < blocks.end ? block + stripes : first + splits_;
        attend_to_block(band, block * block_size, next < blocks.end ? next * block_size : -1);
      }
      finish_stripe(band, stripe);
    }
    if (is_split()) return;
    for_each_query(band, [&](std::int64_t row, std::int64_t query) { normalize(band.totals[row], query); });
  }

  Band start_band(Interval tokens, std::int64_t cache_head, float* scratch) const {
    Band band{tokens, cache_head, tokens.size() * sizes_.group, keys_seen_by(tokens.begin)};
    band.widened = reinterpret_cast<std::byte*>(scratch);
    band.scores = {reinterpret_cast<float*>(band.widened + widened_page_bytes), block_size};
    band.queries = {band.scores[band.rows], sizes_.head_size};
    band.mixed = {band.queries[band.rows], sizes_.head_size};
    band.running = reinterpret_cast<RunningSoftmax*>(band.mixed[band.rows]);
    band.totals = band.running + band.rows;
    for (std::int64_t token = tokens.begin + 1; token < tokens.end; ++token) {
      const Interval seen = keys_seen_by(token);
      band.keys = {std::min(band.keys.begin, seen.begin), std::max(band.keys.end, seen.end)};
    }
    if (narrows(cache_.layout().keys_at(nullptr).type))
      band.narrowed_queries = {reinterpret_cast<BFloat16*>(band.totals + band.rows), round_up(sizes_.head_size, 16)};
    for_each_query(band, [&](std::int64_t row, std::int64_t query) {
      std::transform(queries_[query], queries_[query + 1], band.queries[row],
                     [scale = op_.scale](float q) { return q * scale; });
      if (band.narrowed_queries.data) kernels_->narrow(band.queries[row], band.narrowed_queries[row], sizes_.head_size);
    });
    std::fill_n(band.totals, band.rows, no_scores);
    return band;
  }

  /// The floats of a page's keys or values, and how far from them a product is to prefetch so as to bring `next`.
  std::pair<std::byte*, std::int64_t> floats_of(const Band& band, std::span<std::byte> stored,
                                                const std::byte* next) const {
    if (!cache_.layout().has_scales()) return {stored.data(), next - stored.data()};
    kernels_->widen_levels(stored, next, reinterpret_cast<BFloat16*>(band.widened));
    return {band.widened, 0};
  }

  void scale_scores(const Band& band, std::int64_t place, std::int64_t count, const float* scales) const {
    for (std::int64_t row = 0; cache_.layout().has_scales() && row < band.rows; ++row) {
      std::transform(scales, scales + count, band.scores[row] + place, band.scores[row] + place, std::multiplies{});
    }
  }

  /// While a page's keys are read its values arrive, and while those are read the keys of a page of the next block do.
  void attend_to_block(const Band& band, std::int64_t first_key, std::int64_t next_block_key) const {
    const CacheLayout& layout = cache_.layout();
    const std::int64_t head = band.cache_head;
    const auto page_at = [&](std::int64_t position) { return cache_.page_of(band.tokens.begin, position); };
    const std::int64_t keys = std::min(block_size, band.keys.end - first_key);
    const std::int64_t first_place = band.keys.begin >= first_key + page_tokens ? page_tokens : 0;
    for (std::int64_t place = first_place; place < keys; place += page_tokens) {
      const std::int64_t page = page_at(first_key + place);
      const std::int64_t count = std::min(page_tokens, keys - place);
      const auto [matrix, ahead] = floats_of(band, layout.keys(page, head), layout.values(page, head).data());
      multiply({.x = band.queries,
                .weights = layout.keys_at(matrix),
                .out = band.scores.from(0, place),
                .rows = band.rows,
                .columns = round_up(count, panel_rows),
                .depth = sizes_.head_size,
                .narrowed = band.narrowed_queries,
                .ahead = ahead});
      scale_scores(band, place, count, layout.key_scales(page, head));
    }
    weigh_scores(band, first_key, keys);
    for (std::int64_t place = first_place; place < keys; place += page_tokens) {
      const std::int64_t page = page_at(first_key + place);
      const std::int64_t count = std::min(page_tokens, keys - place);
      const bool has_next = next_block_key >= 0 && next_block_key + place < band.keys.end;
      const std::span next = has_next ? layout.keys(page_at(next_block_key + place), head) : layout.values(page, head);
      const auto [matrix, ahead] = floats_of(band, layout.values(page, head), next.data());
      scale_scores(band, place, count, layout.value_scales(page, head));
      multiply({.x = band.scores.from(0, place),
                .weights = layout.values_at(matrix),
                .addend = band.mixed,
                .out = band.mixed,
                .rows = band.rows,
                .columns = sizes_.head_size,
                .depth = count,
                .ahead = ahead});
    }
  }

  /// Turns the scores of a block into weights, which are 0 for the keys that a query does not see.
  void weigh_scores(const Band& band, std::int64_t first_key, std::int64_t keys) const {
    constexpr float masked = -std::numeric_limits<float>::infinity();
    std::int64_t row = 0;
    for (std::int64_t token = band.tokens.begin; token < band.tokens.end; ++token) {
      const std::int64_t hidden = std::clamp<std::int64_t>(keys_seen_by(token).begin - first_key, 0, keys);
      const std::int64_t seen = std::clamp<std::int64_t>(keys_seen_by(token).end - first_key, 0, keys);
      // Masked scores fill the last panel, which spares the kernel its loop over single elements.
      const std::int64_t padded = round_up(seen, panel_rows);
      for (const std::int64_t end = row + sizes_.group; row < end; ++row) {
        float* scores = band.scores[row];
        std::fill_n(scores, hidden, masked);
        std::fill(scores + seen, scores + padded, masked);
        kernels_->softmax_step(band.running[row], {scores, scores + padded}, {band.mixed[row], band.mixed[row + 1]});
        if (padded < keys) std::fill(scores + padded, scores + keys, 0.0F);
      }
    }
  }

  void finish_stripe(const Band& band, std::int64_t stripe) const {
    for_each_query(band, [&](std::int64_t row, std::int64_t query) {
      const RunningSoftmax running = band.running[row];
      if (is_split()) {
        float* part = parts_[query * stripes + stripe];
        part[0] = running.reference;
        part[1] = running.sum;
        if (running.sum != 0) std::copy(band.mixed[row], band.mixed[row + 1], part + part_header);
      } else if (running.sum != 0) {
        kernels_->merge_softmax(band.totals[row], {out_[query], out_[query + 1]}, running, band.mixed[row]);
      }
    });
  }

  /// A query that saw no key gives zeros.
  void normalize(RunningSoftmax total, std::int64_t query) const {
    float* out = out_[query];
    if (total.sum == 0) {
      std::fill_n(out, sizes_.head_size, 0.0F);
    } else {
      if (sinks_) total.sum += std::exp(sinks_[query % sizes_.heads] - total.reference);
      std::transform(out, out + sizes_.head_size, out, [factor = 1 / total.sum](float x) { return x * factor; });
    }
  }

  const Kernels* kernels_ = &kernels();
  ops::Attention op_;
  Sizes sizes_;
  PagedCache cache_;
  Rows<const float> queries_;
  const std::int32_t* positions_;
  const float* sinks_;  ///< May be null.
  Rows<float> out_;
  Rows<float> parts_;
  std::int64_t splits_;
};

Task store_task(const ops::Node& node) {
  const Sizes sizes{node};
  return for_each(sizes.cache_heads, 8 * sizes.tokens * sizes.head_size,
                  [tokens = sizes.tokens, cache = PagedCache{node}](std::int64_t head) {
                    for (std::int64_t token = 0; token < tokens; ++token) cache.store(token, head);
                  });
}

}  // namespace

Tensor attention_workspace(const ops::Node& node) {
  const Sizes sizes{node};
  return tensor::placeholder(
      {sizes.tokens * sizes.heads, splits_for(sizes) > 1 ? stripes : 0, part_header + sizes.head_size},
      ElementType::f32, node.device());
}

void lower(const ops::Attention& op, const ops::Node& node, Tasks& tasks) {
  if (!op.one_token_each) tasks.push_back(store_task(node));
  const AttendTask attend{op, node};
  tasks.push_back({attend.pieces(), attend});
  if (!attend.is_split()) return;
  const Shape& parts = node.outputs[1].shape();
  tasks.push_back(for_each(parts[0], parts[2], [attend](std::int64_t query) { attend.merge(query); }));
}

}  // namespace ingot::cpu
