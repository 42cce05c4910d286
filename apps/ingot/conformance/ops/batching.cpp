// What lets many sequences share a step: attention through page tables, and results that do not depend on the other
// rows. Attention over a plain KvCache, which attention.cpp holds to its definition, is the reference for the first.
#include <cstdlib>
#include <numeric>
#include <string_view>

#include "conformance/ops/fixture.hpp"

namespace ingot::conformance {
namespace {

using Indices = std::vector<std::int32_t>;

constexpr std::int64_t page_size = KvCache::page_tokens;

void require_invariant_device() {
  const char* path = std::getenv("INGOT_GPU_PATH");
  if (device() != Device::cpu() && (path == nullptr || std::string_view{path} != "invariant")) {
    skip("a GPU gives the same bits in any batch only with INGOT_GPU_PATH=invariant");
  }
}

/// Sequences whose pages are dealt in turn, from the last page of one cache down.
class PagedSequences {
 public:
  struct Span {
    std::int32_t sequence;
    std::int32_t first;
    std::int32_t end;
  };

  PagedSequences(std::int64_t count, const KvCacheOptions& each, std::int64_t group, AttentionOptions options)
      : pages_{each.capacity / page_size + 1},
        each_{each},
        options_{std::move(options)},
        cache_{{count * pages_ * page_size, each.heads, each.head_size, each.type}} {
    for (std::int64_t i = 0; i < count; ++i) {
      queries_.push_back(random_.reals({each.capacity, each.heads * group, each.head_size}));
      keys_.push_back(random_.reals({each.capacity, each.heads, each.head_size}));
      values_.push_back(random_.reals(keys_.back().shape()));
      for (std::int64_t page = 0; page < pages_; ++page)
        table_.push_back(static_cast<std::int32_t>((pages_ - page) * count - 1 - i));
    }
  }

  /// One call for these tokens, and then for a row of padding.
  Tensor attend(const std::vector<Span>& spans) const {
    Indices positions;
    Indices starts;
    for (const Span& span : spans) {
      for (std::int32_t position = span.first; position < span.end; ++position) positions.push_back(position);
      starts.resize(positions.size(), static_cast<std::int32_t>(span.sequence * pages_));
    }
    const std::int64_t rows = std::ssize(positions);
    positions.push_back(-1);
    starts.push_back(0);
    const auto padded = [&](const std::vector<Tensor>& all) {
      return concatenate({rows_of(all, spans), slice(all[0], 0, 0, 1)}, 0);
    };
    const Tensor result = attention(padded(queries_), padded(keys_), padded(values_), indices(positions), cache_,
                                    {indices(table_), indices(starts), rows == std::ssize(spans)}, options_);
    expect_exactly(slice(result, 0, rows, rows + 1), Array{result.shape().with(0, 1)});
    return slice(result, 0, 0, rows);
  }

  /// For each sequence, from one call with a cache of its own.
  std::vector<Tensor> alone() const {
    Indices positions(each_.capacity);
    std::iota(positions.begin(), positions.end(), 0);
    std::vector<Tensor> results;
    results.reserve(keys_.size());
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      results.push_back(attention(queries_[i], keys_[i], values_[i], indices(positions), KvCache{each_}, options_));
    }
    return results;
  }

  static Tensor rows_of(const std::vector<Tensor>& all, const std::vector<Span>& spans) {
    std::vector<Tensor> parts;
    parts.reserve(spans.size());
    for (const Span& span : spans) parts.push_back(slice(all[span.sequence], 0, span.first, span.end));
    return concatenate(parts, 0);
  }

 private:
  RandomTensors random_;
  std::int64_t pages_;
  KvCacheOptions each_;
  AttentionOptions options_;
  KvCache cache_;
  Indices table_;
  std::vector<Tensor> queries_;
  std::vector<Tensor> keys_;
  std::vector<Tensor> values_;
};

using Steps = std::vector<std::vector<PagedSequences::Span>>;

struct PagedAttentionKernel {};

// Heads of 5 take the portable kernels of a GPU, and the others its tuned ones. A result is a mean of values within 1,
// so its error is a few roundings of the cache's type, or one of f32 for each key.
INGOT_CHECK(PagedAttentionKernel, GivesEachSequenceWhatACacheOfItsOwnGives) {
  const Steps quick{{{0, 0, 3}, {1, 0, 2}}, {{0, 3, 4}, {1, 2, 3}}};
  const Steps full{{{0, 0, 63}, {1, 0, 1}, {2, 0, 127}},
                   {{0, 63, 64}, {1, 1, 2}, {2, 127, 128}},
                   {{2, 128, 129}, {0, 64, 65}},
                   {{0, 65, 66}, {2, 129, 130}, {1, 2, 70}}};
  for (const ElementType type : {ElementType::f32, ElementType::bf16}) {
    for (const auto& [size, window] : cases<std::pair<int, int>>({{5, 1000}, {5, 3}, {64, 1000}, {64, 40}}, {{8, 3}})) {
      const Note note{fmt::format("{} heads of {}, and a window of {}", describe(type), size, window)};
      const PagedSequences sequences{
          is_quick() ? 2 : 3, {is_quick() ? 4 : 130, size == 5 ? 2 : 1, size, type}, 3, {.window = window}};
      const std::vector<Tensor> alone = sequences.alone();
      for (const auto& step : is_quick() ? quick : full) {
        Expected expected{Array{PagedSequences::rows_of(alone, step)}, 0};
        std::ranges::fill(expected.tolerance.values, type == ElementType::f32 ? 130 * f32_unit : 4 * bf16_unit);
        expect_close(sequences.attend(step), expected);
      }
    }
  }
}

// The longest passes the position at which the CPU's stripes of keys begin again.
INGOT_FULL_CHECK(PagedAttentionKernel, GivesATokenTheSameBitsHoweverItsSequenceIsCut) {
  require_invariant_device();
  for (const ElementType type : {ElementType::f32, ElementType::bf16}) {
    for (const auto& [length, window] : {std::pair{2100, 5000}, {400, 150}}) {
      const PagedSequences sequences{2, {length, 1, 5, type}, 1, {.scale = 8.0F, .window = window}};
      const std::vector<Tensor> alone = sequences.alone();
      sequences.attend({{0, 0, length - 80}});
      const Steps steps{{{1, 0, 131}, {0, length - 80, length - 9}},
                        {{0, length - 9, length - 8}},
                        {{1, 131, 132}, {0, length - 8, length - 7}},
                        {{0, length - 7, length}, {1, 132, 133}}};
      for_each_thread_count([&] {
        for (const auto& step : steps)
          expect_exactly(sequences.attend(step), Array{PagedSequences::rows_of(alone, step)});
      });
    }
  }
}

using PagedAttention = OpFixture;

INGOT_CHECK(PagedAttention, RefusesToStoreInAPageThatIsNotThere) {
  for (const std::int64_t size : {4, 8}) {
    const Tensor x = random.reals({1, 1, size});
    const KvCache cache{{page_size, 1, size}};
    for (const auto& [page, start] : {std::pair{1, 0}, {-1, 0}, {0, 1}, {0, -1}}) {
      const PageTables tables{indices({page}), indices({start})};
      expect_error([&] { attention(x, x, x, indices({5}), cache, tables, {}).to_vector(); }, ErrorCode::context_full,
                   {"position 5"});
    }
    expect_error([&] { attention(x, x, x, indices({5}), KvCache{{65, 1, size}}, {indices({0}), indices({0})}, {}); },
                 ErrorCode::invalid_argument, {"whole pages"});
  }
}

using BatchedLinearKernel = OpFixture;

// The depth takes several blocks in every format, and the counts of rows take every kind of tile.
INGOT_FULL_CHECK(BatchedLinearKernel, GivesARowTheSameBitsInAnyBatch) {
  require_invariant_device();
  constexpr std::int64_t depth = 801;
  const Tensor x = random.reals({70, depth});
  const Tensor matrix = random.reals({51, depth});
  const Tensor bias = random.reals({51});
  for (const Weights format : {Weights::f32, Weights::bf16, Weights::q8, Weights::q6, Weights::q4}) {
    const Tensor weights = pack(matrix, format);
    const Tensor all = linear(x, weights, bias);
    for_each_thread_count([&] {
      for (const std::int64_t rows : {1, 2, 3, 4, 5, 6, 7, 13}) {
        const Note note{fmt::format("{} rows in {}", rows, describe(format))};
        expect_exactly(linear(slice(x, 0, rows, 2 * rows), weights, bias), Array{slice(all, 0, rows, 2 * rows)});
      }
    });
  }
}

}  // namespace
}  // namespace ingot::conformance
