// Attention over the cache of cache_layout.hpp, one block of keys at a time with a running softmax, so that no score
// matrix is stored. A piece takes a band of tokens and all query heads of one cache head, which share their keys.
// When that makes too few pieces, as for one token, the keys are split too and a last task merges the parts.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "ops/attention_limits.hpp"
#include "ops/backend.hpp"
#include "ops/cpu/cache_layout.hpp"
#include "ops/cpu/kernels.hpp"
#include "ops/cpu/lowering.hpp"
#include "ops/cpu/product.hpp"
#include "tensor/conversion.hpp"
#include "tensor/state.hpp"

namespace ingot::cpu {
namespace {

constexpr std::int64_t block_size = CacheLayout::block_size;
constexpr std::int64_t band_queries = 48;
static_assert(ops::max_head_group * (2 * ops::max_head_size + block_size + 2) * sizeof(float) <= scratch_bytes);
static_assert(ops::Attention::ring_step % block_size == 0);

/// One query's result over some of the keys is its RunningSoftmax, then its mixed values.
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
  std::int64_t band_tokens = std::max<std::int64_t>(1, band_queries / group);
  std::int64_t bands = divide_up(tokens, band_tokens);
};

CacheLayout cache_of(const ops::Node& node) {
  const Tensor& cache = node.inputs_of<ops::Attention>().cache;
  return {bytes_of(cache), {cache.shape()[0], cache.shape()[1], cache.shape()[2], cache.type()}};
}

template <class T>
T narrow(float value) {
  if constexpr (std::is_same_v<T, float>) {
    return value;
  } else {
    return tensor::round_to_bf16(value);
  }
}

/// Stores a token's keys, which become a row of their block, or its values, which become a column.
template <class T>
void store_head(const CacheLayout& cache, bool is_key, std::int64_t head, std::int64_t position,
                const float* elements) {
  constexpr std::int64_t lane = line_depth(element_type_of<T>());
  const std::int64_t size = cache.options().head_size;
  std::array<T, ops::max_head_size> narrowed;
  for (std::int64_t i = 0; i < size; ++i) narrowed[i] = narrow<T>(elements[i]);
  if (is_key) {
    T* line = &cache.keys(position / block_size, head).at<T>(position % block_size, 0);
    for (std::int64_t i = 0; i < size; i += lane, line += panel_rows * lane) std::copy_n(&narrowed[i], lane, line);
    return;
  }
  const Panels values = cache.values(position / block_size, head);
  for (std::int64_t first = 0; first < size; first += panel_rows) {
    T* line = &values.at<T>(first, position % block_size);
    for (std::int64_t i = 0; i < std::min(panel_rows, size - first); ++i) line[i * lane] = narrowed[first + i];
  }
}

template <class T>
Task store_task(const ops::Attention& op, const ops::Node& node) {
  const auto in = node.inputs_of(op);
  const Sizes sizes{node};
  const CacheLayout cache = cache_of(node);
  const std::array sources{data_of(in.keys), data_of(in.values)};
  const auto* positions = data_of<std::int32_t>(in.positions);
  return for_each(2 * sizes.cache_heads, sizes.tokens * sizes.head_size, [=](std::int64_t item) {
    const std::int64_t head = item / 2;
    for (std::int64_t token = 0; token < sizes.tokens; ++token) {
      const std::int64_t position = positions[token];
      if (position < 0) continue;
      if (position >= op.limit) throw ops::position_past_cache(position, cache.options().capacity);
      store_head<T>(cache, item % 2 == 0, head, position % cache.options().capacity,
                    sources[item % 2] + (token * sizes.cache_heads + head) * sizes.head_size);
    }
  });
}

class AttendTask {
 public:
  AttendTask(const ops::Attention& op, const ops::Node& node)
      : sizes_{node},
        cache_{cache_of(node)},
        scale_{op.scale},
        window_{op.window},
        queries_{data_of(node.inputs_of(op).queries), sizes_.head_size},
        positions_{data_of<std::int32_t>(node.inputs_of(op).positions)},
        out_{data_of(node.outputs[0]), sizes_.head_size},
        parts_{data_of(node.outputs[1]), part_header + sizes_.head_size},
        splits_{std::max<std::int64_t>(1, node.outputs[1].shape()[1])} {}

  int pieces() const { return static_cast<int>(splits_ * sizes_.cache_heads * sizes_.bands); }
  bool is_split() const { return splits_ > 1; }

  void operator()(const Piece& piece) const {
    // Late bands see the most keys. They go first, so that the task ends on small pieces.
    const std::int64_t first = (sizes_.bands - 1 - piece.index % sizes_.bands) * sizes_.band_tokens;
    const std::int64_t split = piece.index / sizes_.bands % splits_;
    const Band band = start_band({first, std::min(sizes_.tokens, first + sizes_.band_tokens)},
                                 piece.index / sizes_.bands / splits_, reinterpret_cast<float*>(piece.scratch));
    const std::int64_t first_block = band.keys.begin / block_size;
    const Interval blocks = share(divide_up(band.keys.end, block_size) - first_block, split, splits_);
    for (std::int64_t i = blocks.begin; i < blocks.end; ++i) attend_to_block(band, (first_block + i) * block_size);
    finish_band(band, split);
  }

  /// Joins the parts of one query.
  void merge(std::int64_t query) const {
    const Rows<float> parts = parts_.from(query * splits_, 0);
    RunningSoftmax total = no_scores;
    for (std::int64_t i = 0; i < splits_; ++i) total.reference = std::max(total.reference, parts[i][0]);
    float* out = out_[query];
    std::fill_n(out, sizes_.head_size, 0.0F);
    for (std::int64_t i = 0; i < splits_; ++i) {
      if (parts[i][1] == 0) continue;
      const float weight = std::exp(parts[i][0] - total.reference);
      total.sum += weight * parts[i][1];
      for (std::int64_t j = 0; j < sizes_.head_size; ++j) out[j] += weight * parts[i][part_header + j];
    }
    normalize(out, total, out);
  }

 private:
  static constexpr RunningSoftmax no_scores{std::numeric_limits<float>::lowest(), 0};

  /// A piece's queries, one to a row in the order (token, head of the group), and its working memory.
  struct Band {
    Interval tokens;
    std::int64_t cache_head;
    std::int64_t rows;
    Interval keys;  ///< Spans those that its tokens see.
    Rows<float> queries;
    Rows<float> mixed;
    Rows<float> scores;
    RunningSoftmax* running;
  };

  Interval keys_seen_by(std::int64_t token) const {
    const std::int64_t end = std::max<std::int64_t>(positions_[token], -1) + 1;
    return {std::max<std::int64_t>(0, end - window_), end};
  }

  std::int64_t query_of(const Band& band, std::int64_t row) const {
    return (band.tokens.begin + row / sizes_.group) * sizes_.heads + band.cache_head * sizes_.group +
           row % sizes_.group;
  }

  Band start_band(Interval tokens, std::int64_t cache_head, float* scratch) const {
    Band band{tokens, cache_head, tokens.size() * sizes_.group, {0, 0}};
    band.scores = {scratch, block_size};
    band.queries = {band.scores[band.rows], sizes_.head_size};
    band.mixed = {band.queries[band.rows], sizes_.head_size};
    band.running = reinterpret_cast<RunningSoftmax*>(band.mixed[band.rows]);
    for (std::int64_t token = tokens.begin; token < tokens.end; ++token) {
      const Interval seen = keys_seen_by(token);
      if (seen.size() == 0) continue;
      band.keys = {band.keys.size() == 0 ? seen.begin : std::min(band.keys.begin, seen.begin),
                   std::max(band.keys.end, seen.end)};
    }
    for (std::int64_t row = 0; row < band.rows; ++row) {
      const float* query = queries_[query_of(band, row)];
      std::transform(query, query + sizes_.head_size, band.queries[row],
                     [scale = scale_](float q) { return q * scale; });
    }
    std::fill_n(band.mixed.data, band.rows * sizes_.head_size, 0.0F);
    std::fill_n(band.running, band.rows, no_scores);
    return band;
  }

  void attend_to_block(const Band& band, std::int64_t first_key) const {
    const std::int64_t block = first_key % cache_.options().capacity / block_size;
    const std::int64_t keys = std::min(block_size, band.keys.end - first_key);
    // While the keys are read their values arrive, and while those are read the next keys do.
    const std::int64_t keys_ahead = cache_.key_bytes();
    const std::int64_t values_ahead = keys < block_size ? 0 : cache_.block_bytes() - cache_.key_bytes();
    multiply({band.queries,
              cache_.keys(block, band.cache_head),
              {},
              band.scores,
              band.rows,
              round_up(keys, panel_rows),
              sizes_.head_size,
              {},
              keys_ahead});
    std::int64_t row = 0;
    for (std::int64_t token = band.tokens.begin; token < band.tokens.end; ++token) {
      const std::int64_t hidden = std::clamp<std::int64_t>(keys_seen_by(token).begin - first_key, 0, keys);
      const std::int64_t seen = std::clamp<std::int64_t>(keys_seen_by(token).end - first_key, 0, keys);
      for (const std::int64_t end = row + sizes_.group; row < end; ++row) {
        // Masked scores fill the last panel, which spares the kernel its loop over single elements.
        const std::int64_t padded = round_up(seen, panel_rows);
        float* scores = band.scores[row];
        std::fill_n(scores, hidden, -std::numeric_limits<float>::infinity());
        std::fill(scores + seen, scores + padded, -std::numeric_limits<float>::infinity());
        kernels_->softmax_step(band.running[row], {scores, scores + padded}, {band.mixed[row], band.mixed[row + 1]});
        if (padded < keys) std::fill(scores + padded, scores + keys, 0.0F);
      }
    }
    multiply({band.scores,
              cache_.values(block, band.cache_head),
              band.mixed,
              band.mixed,
              band.rows,
              sizes_.head_size,
              keys,
              {},
              values_ahead});
  }

  void finish_band(const Band& band, std::int64_t split) const {
    for (std::int64_t row = 0; row < band.rows; ++row) {
      if (is_split()) {
        float* part = parts_[query_of(band, row) * splits_ + split];
        part[0] = band.running[row].reference;
        part[1] = band.running[row].sum;
        std::copy_n(band.mixed[row], sizes_.head_size, part + part_header);
      } else {
        normalize(band.mixed[row], band.running[row], out_[query_of(band, row)]);
      }
    }
  }

  /// A query that saw no key gives zeros.
  void normalize(const float* mixed, RunningSoftmax total, float* out) const {
    if (total.sum == 0) {
      std::fill_n(out, sizes_.head_size, 0.0F);
    } else {
      std::transform(mixed, mixed + sizes_.head_size, out, [factor = 1 / total.sum](float x) { return x * factor; });
    }
  }

  const Kernels* kernels_ = &kernels();
  Sizes sizes_;
  CacheLayout cache_;
  float scale_;
  std::int64_t window_;
  Rows<const float> queries_;
  const std::int32_t* positions_;
  Rows<float> out_;
  Rows<float> parts_;
  std::int64_t splits_;
};

}  // namespace

Tensor attention_workspace(const ops::Node& node) {
  const Sizes sizes{node};
  const std::int64_t threads = cpu_threads();
  const std::int64_t unsplit = std::max<std::int64_t>(1, sizes.bands * sizes.cache_heads);
  const std::int64_t splits = unsplit % threads == 0 ? 1 : divide_up(2 * threads, unsplit);
  return tensor::placeholder({sizes.tokens * sizes.heads, splits > 1 ? splits : 0, part_header + sizes.head_size},
                             ElementType::f32, node.device());
}

void lower(const ops::Attention& op, const ops::Node& node, Tasks& tasks) {
  tasks.push_back(node.inputs_of(op).cache.type() == ElementType::f32 ? store_task<float>(op, node)
                                                                      : store_task<BFloat16>(op, node));
  const AttendTask attend{op, node};
  tasks.push_back({attend.pieces(), attend});
  if (!attend.is_split()) return;
  const Shape& parts = node.outputs[1].shape();
  tasks.push_back(for_each(parts[0], parts[1] * parts[2], [attend](std::int64_t query) { attend.merge(query); }));
}

}  // namespace ingot::cpu
