#include <ingot/program.hpp>
#include <limits>
#include <map>
#include <numeric>

#include "conformance/ops/fixture.hpp"

namespace ingot::conformance {
namespace {

using enum ErrorCode;
using Positions = std::vector<std::int32_t>;

Positions run_of(std::int32_t first, std::int32_t count) {
  Positions positions(count);
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

/// A KvCache, and a plain copy of what it should hold. Every call checks the result against the definition.
class CheckedCache {
 public:
  CheckedCache(const KvCacheOptions& options, std::int64_t group) : cache_{options}, group_{group} {}

  void grow(std::int64_t capacity) { cache_ = cache_.grown(capacity); }

  /// The default scale is a power of two, so that rounding the queries to bf16 loses nothing and the bound is tight.
  void attend(const Positions& positions, AttentionOptions options = {.scale = 0.5F}) {
    const Tensor keys = new_entries(positions, keys_);
    const Tensor values = new_entries(positions, values_);
    const Tensor queries = convert(stored(random_.reals(keys.shape().with(1, heads() * group_))), ElementType::f32);
    const Array exact_queries{queries};
    const double scale = options.scale ? *options.scale : 1 / std::sqrt(static_cast<double>(size()));
    Expected expected{queries.shape()};
    for (std::int64_t query = 0; query < queries.shape().count() / size(); ++query) {
      const std::int64_t end = std::max(positions[query / (heads() * group_)], -1) + 1;
      const std::int64_t seen = std::min(end, options.window.value_or(end));
      expect_query(exact_queries, query, static_cast<int>(end - seen), static_cast<int>(seen), scale, expected);
    }
    expect_close(attention(queries, keys, values, indices(positions), cache_, options), expected);
  }

  /// Stores entries without the cost of a reference for their queries.
  void fill(const Positions& positions, const AttentionOptions& options = {}) {
    const Tensor keys = new_entries(positions, keys_);
    attention(keys, keys, new_entries(positions, values_), indices(positions), cache_, options);
  }

  /// Stores entries that later calls must overwrite or ignore.
  void spoil(const Positions& positions, float value) {
    const Tensor junk = Tensor::zeros({std::ssize(positions), heads(), size()}) + floats({value});
    attention(junk, junk, junk, indices(positions), cache_);
  }

 private:
  using Entries = std::map<std::int32_t, std::vector<double>>;

  std::int64_t heads() const { return cache_.options().heads; }
  std::int64_t size() const { return cache_.options().head_size; }
  Tensor stored(const Tensor& x) const { return convert(x, cache_.options().type); }

  Tensor new_entries(const Positions& positions, Entries& copy) {
    Tensor entries = random_.reals({std::ssize(positions), heads(), size()});
    const Array rounded{stored(entries)};
    auto row = rounded.values.begin();
    for (const std::int32_t position : positions) {
      copy[position].assign(row, row + heads() * size());
      row += heads() * size();
    }
    return entries;
  }

  /// An error of e in every score changes a weight by a factor of at most exp(2e). The weights are then rounded to the
  /// cache's type, and both they and the weighted values are summed in f32.
  void expect_query(const Array& queries, std::int64_t query, int first, int seen, double scale,
                    Expected& expected) const {
    const std::int64_t width = size();
    const std::int64_t head_start = query / group_ % heads() * width;
    const double input_unit = cache_.options().type == ElementType::bf16 ? bf16_unit : 0;
    const double query_unit = std::exp2(std::ilogb(scale)) == scale ? 0 : input_unit;
    std::vector<double> scores(seen);
    double largest_terms = 0;
    for (int position = 0; position < seen; ++position) {
      const double* key = &keys_.at(first + position)[head_start];
      double terms = 0;
      for (std::int64_t i = 0; i < width; ++i) {
        const double term = queries[query * width + i] * key[i] * scale;
        scores[position] += term;
        terms += std::abs(term);
      }
      largest_terms = std::max(largest_terms, terms);
    }
    if (scores.empty()) return;

    const double score_error = largest_terms * (static_cast<double>(width + 4) * f32_unit + query_unit);
    const double relative_error = std::expm1(2 * score_error) + input_unit + (2 * seen + 16) * f32_unit;
    const double top = std::ranges::max(scores);
    double total = 0;
    for (double& score : scores) total += score = std::exp(score - top);
    for (int position = 0; position < seen; ++position) {
      const double* value = &values_.at(first + position)[head_start];
      const double weight = scores[position] / total;
      for (std::int64_t i = 0; i < width; ++i) {
        expected.value[query * width + i] += weight * value[i];
        expected.tolerance[query * width + i] += weight * std::abs(value[i]) * relative_error;
      }
    }
  }

  RandomTensors random_;
  KvCache cache_;
  std::int64_t group_;
  Entries keys_;
  Entries values_;
};

/// Calls `body` with each type of cache.
void for_each_type(const std::function<void(ElementType)>& body) {
  for (const ElementType type : {ElementType::f32, ElementType::bf16}) {
    const Note note{describe(type) + " cache"};
    body(type);
  }
}

/// For two cache heads of 9 elements, with three query heads to each.
CheckedCache small_cache(std::int64_t capacity, ElementType type) { return {{capacity, 2, 9, type}, 3}; }

struct AttentionKernel {};

INGOT_CHECK(AttentionKernel, TakesHeadsOfAnySize) {
  for_each_type([](ElementType type) {
    for (const std::int64_t size : cases({1, 2, 15, 16, 17, 64, 81, 512}, {17})) {
      const Note note{fmt::format("heads of {}", size)};
      CheckedCache cache{{20, 2, size, type}, 1};
      cache.attend(run_of(0, 19));
      cache.attend({19});
    }
  });
}

INGOT_CHECK(AttentionKernel, SharesEachCacheHeadWithinItsGroup) {
  for_each_type([](ElementType type) {
    for (const std::int64_t group : cases({1, 2, 7, 49, 128}, {2})) {
      const Note note{fmt::format("groups of {}", group)};
      CheckedCache cache{{10, 3, 6, type}, group};
      cache.attend(run_of(0, 9));
      cache.attend({9});
    }
  });
}

INGOT_CHECK(AttentionKernel, IsCausalAcrossBlocksOfKeys) {
  for_each_type([](ElementType type) {
    const std::int32_t length = is_quick() ? 70 : 261;
    CheckedCache{{length, 1, 5, type}, is_quick() ? 1 : 2}.attend(run_of(0, length));
  });
}

INGOT_FULL_CHECK(AttentionKernel, AppendsInChunksOfAnyLength) {
  for_each_type([](ElementType type) {
    for_each_thread_count([&] {
      CheckedCache cache = small_cache(140, type);
      std::int32_t length = 0;
      for (const std::int32_t count : {1, 0, 2, 50, 74, 1, 1, 11}) {
        cache.attend(run_of(length, count));
        length += count;
      }
    });
  });
}

INGOT_FULL_CHECK(AttentionKernel, SplitsTheKeysOfOneTokenAmongThreads) {
  for_each_type([](ElementType type) {
    for (const std::int64_t group : {1, 4}) {
      CheckedCache cache{{643, 1, 5, type}, group};
      cache.fill(run_of(0, 643));
      for_each_thread_count([&] {
        for (const std::int32_t position : {642, 256, 255, 0}) cache.attend({position});
      });
    }
  });
}

INGOT_FULL_CHECK(AttentionKernel, ScalesByTheRootOfTheHeadSizeByDefault) {
  for_each_type([](ElementType type) { small_cache(20, type).attend(run_of(0, 20), {}); });
}

INGOT_FULL_CHECK(AttentionKernel, TakesScoresWhoseExponentialsOverflow) {
  for_each_type([](ElementType type) {
    CheckedCache cache = small_cache(300, type);
    cache.fill(run_of(0, 297));
    for_each_thread_count([&] { cache.attend(run_of(297, 3), {.scale = 64.0F}); });
  });
}

INGOT_CHECK(AttentionKernel, KeepsItsContentsWhenTheCacheGrows) {
  for_each_type([](ElementType type) {
    CheckedCache cache = small_cache(5, type);
    cache.attend(run_of(0, 5));
    cache.grow(130);
    const std::int32_t length = is_quick() ? 7 : 130;
    cache.fill(run_of(5, length - 5));
    cache.grow(260);
    cache.attend(run_of(length, 3));
  });
}

INGOT_FULL_CHECK(AttentionKernel, IgnoresWhatATruncatedSequenceLeftBehind) {
  for_each_type([](ElementType type) {
    for (const float junk : {1e30F, std::numeric_limits<float>::quiet_NaN()}) {
      CheckedCache cache = small_cache(140, type);
      cache.attend(run_of(0, 3));
      cache.spoil(run_of(3, 137), junk);
      cache.attend({3});
      cache.attend({4});
      cache.attend(run_of(5, 10));
    }
  });
}

INGOT_CHECK(AttentionKernel, SeesOnlyTheKeysInItsWindow) {
  for_each_type([](ElementType type) {
    for (const std::int64_t window : cases({1, 33, 129, 1000}, {3})) {
      const Note note{fmt::format("a window of {}", window)};
      const std::int32_t length = is_quick() ? 36 : 170;
      CheckedCache{{length, 1, 5, type}, 1}.attend(run_of(0, length), {.scale = 0.5F, .window = window});
    }
  });
}

// Heads of 5 take the portable kernels of a GPU, and the others its tuned ones.
INGOT_CHECK(AttentionKernel, KeepsAWindowInARing) {
  using Sizes = std::pair<std::int64_t, std::int32_t>;
  for_each_type([](ElementType type) {
    for (const auto& [size, window] : cases<Sizes>({{5, 247}, {64, 119}, {128, 40}}, {{8, 4}})) {
      const Note note{fmt::format("heads of {} and a window of {}", size, window)};
      const AttentionOptions options{.scale = 0.5F, .window = window};
      CheckedCache cache{{KvCache::ring_capacity(window, 10), 1, size, type}, 2};
      std::int32_t next = 1020 - window;
      for (; next < 1020; next += std::min(10, 1020 - next))
        cache.fill(run_of(next, std::min(10, 1020 - next)), options);
      cache.attend(run_of(1020, 10), options);
      for_each_thread_count([&] { cache.attend({1030}, options); });
      cache.attend({1031, -1, 1032}, options);
    }
  });
}

INGOT_CHECK(AttentionKernel, KeepsTheLastOfTheTokensThatShareAPosition) {
  for_each_type([](ElementType type) { small_cache(2, type).attend({0, 1, 0, 0}); });
}

INGOT_CHECK(AttentionKernel, GivesZerosAndStoresNothingForPadding) {
  for_each_type([](ElementType type) {
    for_each_thread_count([&] {
      CheckedCache cache = small_cache(4, type);
      cache.attend({-1});
      cache.attend({-1, 0, std::numeric_limits<std::int32_t>::min(), 1, 2, -1});
      cache.attend({-1, -1});
      cache.attend({3});
    });
  });
}

INGOT_CHECK(AttentionKernel, GivesZerosForPaddingBesideAnInfiniteValue) {
  for_each_type([](ElementType type) {
    const Tensor ones = reshape(floats({1, 1}), {2, 1, 1});
    const Tensor infinite = ones * floats({std::numeric_limits<float>::infinity()});
    for_each_thread_count([&] {
      const KvCache cache{{2, 1, 1, type}};
      expect_equal(attention(ones, ones, infinite, indices({0, -1}), cache).to_vector().back(), 0);
    });
  });
}

// Heads of whole loads take a GPU's tuned kernels.
struct WideHeads : OpFixture {
  static constexpr float nan = std::numeric_limits<float>::quiet_NaN();
};

INGOT_CHECK(WideHeads, ServeOneTokenAtAnyPosition) {
  using Sizes = std::pair<std::int64_t, std::int64_t>;
  for_each_type([](ElementType type) {
    for (const auto& [size, group] : cases<Sizes>({{8, 1}, {24, 7}, {64, 4}, {128, 2}, {256, 2}}, {{8, 5}})) {
      const Note note{fmt::format("heads of {} in groups of {}", size, group)};
      CheckedCache cache{{35, is_quick() ? 1 : 3, size, type}, group};
      const std::int32_t length = is_quick() ? 1 : 31;
      cache.spoil({length + 1, length + 2}, nan);
      cache.fill(run_of(0, length));
      for (const std::int32_t position : cases<std::int32_t>({31, -1, 32, 33, 0}, {1, -1})) cache.attend({position});
    }
  });
}

INGOT_FULL_CHECK(WideHeads, ServeOneTokenWithManyTilesOfKeysToASplit) {
  for_each_type([](ElementType type) {
    CheckedCache cache{{1100, 1, 8, type}, 2};
    cache.fill(run_of(0, 1099));
    cache.attend({1099}, {.scale = 64.0F});
    cache.attend({1025});
  });
}

INGOT_CHECK(WideHeads, ServeAShortPromptWithPadding) {
  for (const std::int64_t size : cases({64, 128, 256}, {64, 128})) {
    CheckedCache{{9, 1, size, ElementType::bf16}, 1}.attend({0, 1, 2, -1, 3, 5, 4, 6, 7});
  }
}

INGOT_FULL_CHECK(WideHeads, ServePromptsInRunsOfAnyLength) {
  for (const auto& [size, group] : {std::pair{64, 3}, {128, 1}, {256, 1}}) {
    const Note note{fmt::format("heads of {}", size)};
    CheckedCache cache{{150, 2, size, ElementType::bf16}, group};
    cache.spoil(run_of(137, 8), nan);
    cache.attend(run_of(0, 9), {});
    cache.attend(run_of(9, 56), {.scale = -0.5F});
    cache.fill(run_of(65, 62));
    cache.attend({-1, 127, 128, 129, -1, 130, 131, 133, 132, 134, 135, 136, -1}, {.scale = 8.0F});
    cache.attend(Positions(9, -1));
  }
}

INGOT_CHECK(WideHeads, AreRotatedInAProgramAsByEagerOps) {
  for_each_type([&](ElementType type) {
    for (const bool rotates_keys : cases<bool>({true, false}, {true})) {
      const auto attend = [&](std::span<const Tensor> in, const KvCache& cache) {
        const Tensor keys = rotates_keys ? rope(in[1], in[4]) : in[1];
        return std::vector{attention(rope(in[0], in[3]), keys, in[2], in[5], cache)};
      };
      const KvCache eager{{3, 2, 24, type}};
      const KvCache recorded{eager.options()};
      Program program{{{{1, 4, 24}}, {{1, 2, 24}}, {{1, 2, 24}}, {{1, 2, 12}}, {{1, 2, 12}}, {{1}, ElementType::i32}},
                      [&](std::span<const Tensor> in) { return attend(in, recorded); }};
      for (const std::int32_t position : cases<std::int32_t>({0, 1, 2}, {0, 1})) {
        const std::array in{random.reals({1, 4, 24}), random.reals({1, 2, 24}), random.reals({1, 2, 24}),
                            random.reals({1, 2, 12}), random.reals({1, 2, 12}), indices({position})};
        expect_equal(program.run(in)[0].to_vector(), attend(in, eager)[0].to_vector());
      }
    }
  });
}

using Attention = OpFixture;

INGOT_CHECK(Attention, RefusesAPositionPastTheCache) {
  for (const std::int64_t size : {4, 8}) {
    const Tensor x = random.reals({1, 1, size});
    const KvCache cache{{5, 1, size}};
    expect_error([&] { attention(x, x, x, indices({5}), cache).to_vector(); }, context_full,
                 {"attention", "position 5", "5 tokens"});
    expect_exactly(attention(x, x, x, indices({0}), cache), Array{x});
  }
}

INGOT_CHECK(Attention, RefusesAPositionPastACacheThatIsNoRingForItsWindow) {
  const Tensor x = random.reals({2, 1, 4});
  for (const auto& [capacity, window] : {std::pair{128, 128}, {129, 4}}) {
    const KvCache cache{{capacity, 1, 4}};
    const AttentionOptions options{.window = window};
    expect_error([&] { attention(x, x, x, indices({-1, 129}), cache, options).to_vector(); }, context_full,
                 {"position 129"});
  }
  expect_error([&] { attention(x, x, x, {.window = 0}); }, invalid_argument, {"window is 0"});
}

INGOT_CHECK(Attention, NamesOperandsThatDoNotFit) {
  const KvCache cache{{5, 2, 4}};
  const Tensor good = random.reals({1, 2, 4});
  const Tensor bad = random.reals({1, 3, 4});
  const Tensor first = indices({0});
  expect_error([&] { attention(bad, good, good, first, cache); }, invalid_argument, {"queries", "[1, 3, 4]"});
  expect_error([&] { attention(good, bad, good, first, cache); }, invalid_argument, {"keys", "[1, 3, 4]"});
  expect_error([&] { attention(good, good, bad, first, cache); }, invalid_argument, {"values", "[1, 3, 4]"});
  expect_error([&] { attention(good, good, good, indices({0, 1}), cache); }, invalid_argument, {"positions"});
}

INGOT_CHECK(Attention, HasTheSameLimitsWithACacheAndWithout) {
  const auto expect_refused = [](std::int64_t heads, std::int64_t size, const char* limit) {
    const Tensor queries = Tensor::zeros({1, heads, size});
    const Tensor keys = Tensor::zeros({1, 1, size});
    const KvCache cache{{1, 1, size}};
    expect_error([&] { attention(queries, keys, keys, indices({0}), cache); }, ErrorCode::unsupported, {limit});
    expect_error([&] { attention(queries, keys, keys); }, ErrorCode::unsupported, {limit});
  };
  expect_refused(1, 513, "513, but may be at most 512");
  expect_refused(129, 1, "129 query heads share each key head, but at most 128");
}

struct Cache {};

INGOT_CHECK(Cache, RefusesOptionsThatHoldNothingOrHaveNoKernel) {
  expect_error([] { KvCache({0, 1, 1}); }, invalid_argument, {"KvCache", "capacity (0)"});
  expect_error([] { KvCache({1, 1, 1, ElementType::f16}); }, invalid_argument, {"KvCache", "f16"});
}

INGOT_CHECK(Cache, NeverShrinks) { expect_equal(KvCache({200, 1, 1}).grown(3).options().capacity, 200); }

INGOT_CHECK(Cache, ReportsASizeThatNoMachineHas) {
  expect_error([] { KvCache({std::int64_t{1} << 40, 8, 64}); }, out_of_memory, {"PiB"});
  bool overflows = false;
  try {
    KvCache({1, 1, std::int64_t{1} << 60});
  } catch (const std::overflow_error&) {
    overflows = true;
  }
  expect(overflows, "a size beyond 64 bits throws std::overflow_error");
}

}  // namespace
}  // namespace ingot::conformance
