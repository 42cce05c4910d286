// A row of x as the InputGroups or InputBlocks that a quantized matrix takes.
#include <cmath>
#include <limits>

#include "ops/cpu/vector/dot.hpp"
#include "ops/cpu/vector/rotation.hpp"

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {
namespace {

using quantized::strand_period;

constexpr int period_vectors = divide_up(strand_period, lanes);

/// Values below its root, whose squares would be lost, are rounded to zero.
constexpr float least_square = 1e-36F;

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would lose the target attribute
/// Each lane has gathered the columns that it holds. This gives it the total of the strand that these belong to.
HWY_INLINE void total_by_strand(Floats (&sums)[period_vectors]) {
  if constexpr (lanes > strand_period) sums[0] = hn::Add(sums[0], partners<strand_period>(sums, 0));
  Floats pairs[period_vectors];
  for (int v = 0; v < period_vectors; ++v) pairs[v] = hn::Add(sums[v], partners<1>(sums, v));
  for (int v = 0; v < period_vectors; ++v) sums[v] = pairs[v];
}

/// For each lane, the square of the least scale that keeps the levels which it has seen within InputGroup's bounds.
HWY_INLINE Floats squared_scales(const Floats (&group)[group_vectors]) {
  Floats largest = hn::Zero(floats);
  INGOT_UNROLLED for (int v = 0; v < group_vectors; ++v) {
    Floats size = hn::Abs(group[v]);
    if constexpr (has_short_sums && takes_unsigned) {
      size = hn::Max(size, hn::Abs(hn::Add(group[v], partners<1>(group, v))));
    }
    largest = hn::Max(largest, size);
  }
  largest = hn::Mul(largest, hn::Set(floats, 1.0F / 127));
  Floats most = hn::MulAdd(largest, largest, hn::Set(floats, least_square));
  if constexpr (has_short_sums) {
    Floats squares[period_vectors];
    for (Floats& sum : squares) sum = hn::Zero(floats);
    INGOT_UNROLLED for (int v = 0; v < group_vectors; ++v) {
      squares[v % period_vectors] = hn::MulAdd(group[v], group[v], squares[v % period_vectors]);
    }
    total_by_strand(squares);
    const Floats per_strand = hn::Set(floats, 1 / (longest_unrounded_strand * longest_unrounded_strand));
    for (const Floats& sum : squares) most = hn::Max(most, hn::Mul(sum, per_strand));
  }
  return most;
}

/// Gathers `2 * span` vectors into the first: lane i of it becomes the largest lane of vector i. Doing so for many
/// vectors at once takes a third of the shuffles.
template <int span = lanes / 2>
HWY_INLINE void gather_maxima(Floats (&vectors)[lanes]) {
  if constexpr (span > 0) {
    const auto is_second = lanes_with_bit(span);
    INGOT_UNROLLED for (int i = 0; i < span; ++i) {
      const Floats crossed = hn::IfThenElse(is_second, vectors[i], vectors[i + span]);
      vectors[i] = hn::Max(hn::IfThenElse(is_second, vectors[i + span], vectors[i]), partners<span>(&crossed, 0));
    }
    gather_maxima<span / 2>(vectors);
  }
}

HWY_INLINE void store_levels(Floats values, float inverse_scale, std::int8_t* out) {
  constexpr hn::Rebind<std::int8_t, decltype(floats)> narrow;
  hn::StoreU(hn::DemoteTo(narrow, nearest_integers(hn::Mul(values, hn::Set(floats, inverse_scale)))), narrow, out);
}

HWY_INLINE void rotate_input(const float* x, std::int64_t width, const quantized::Column* columns,
                             Floats (&group)[group_vectors], Floats& shifts) {
  Floats values[group_vectors];
  Floats shift = hn::Zero(floats);
  INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) {
    const Floats value = hn::LoadU(floats, x + v * lanes);
    shift = hn::MulAdd(value, load_means(columns + v * lanes), shift);
    values[v] = hn::Mul(value, load_spreads(columns + v * lanes));
  }
  shifts = hn::Add(shifts, shift);
  dither_padding(values, width);
  hadamard(values);
  INGOT_UNROLLED for (int v = 0; v < group_vectors; ++v) group[v] = values[v];
}

/// For each lane, the largest size that it has of half a group. A NaN counts as infinite.
HWY_INLINE Floats largest_of_half(const float* half) {
  Integers largest = hn::Zero(integers);  // Sizes are in the order of their bits, and every NaN is after infinity.
  INGOT_UNROLLED for (std::int64_t i = 0; i < InputBlocks::half; i += lanes) {
    largest = hn::Max(largest, hn::BitCast(integers, hn::Abs(hn::LoadU(floats, half + i))));
  }
  return hn::BitCast(floats, hn::Min(largest, hn::Set(integers, 0x7F800000)));
}

template <int block>
HWY_INLINE void find_block_sums(InputBlocks& x, int zero) {
  constexpr hn::CappedTag<std::uint8_t, group_size> codes;
  constexpr hn::Repartition<std::uint64_t, hn::CappedTag<float, group_size / sizeof(float)>> wide;
  constexpr std::size_t run = std::min<std::size_t>(8, hn::MaxLanes(codes));
  std::array<std::uint64_t, group_size / run> runs;
  INGOT_UNROLLED for (std::size_t i = 0; i < group_size; i += hn::MaxLanes(codes)) {
    const auto levels = hn::LoadU(codes, reinterpret_cast<const std::uint8_t*>(&x.levels[i]));
    hn::StoreU(hn::SumsOf8(hn::Xor(levels, hn::Set(codes, 128))), wide, &runs[i / run]);
  }
  INGOT_UNROLLED for (std::int64_t b = 0; b < group_size / block; ++b) {
    int sum = -128 * block;
    INGOT_UNROLLED for (std::size_t i = 0; i < block / run; ++i) sum += static_cast<int>(runs[b * block / run + i]);
    x.starts[b] = -zero * sum;
    x.sums[b] = static_cast<float>(sum) * x.scales[b * block / InputBlocks::half];
  }
}

}  // namespace

// A group's steps each wait for the one before. So each step is taken for a batch of groups, which then overlap.
void round_input(std::span<const float> x, const quantized::Format& format, const std::byte* matrix, void* groups_out,
                 std::int64_t stride) {
  const auto* columns = reinterpret_cast<const quantized::Column*>(matrix);
  auto* out = static_cast<InputGroup*>(groups_out);
  const std::int64_t groups = divide_up(std::ssize(x), group_size);
  std::array<float, group_size> spare;
  const float* last = whole_group(x, (groups - 1) * group_size, spare);
  Floats shifts = hn::Zero(floats);

  for (std::int64_t start = 0; start < groups; start += lanes) {
    const std::int64_t count = std::min<std::int64_t>(lanes, groups - start);
    Floats rotated[lanes][group_vectors];
    for (std::int64_t g = 0; g < count; ++g) {
      const std::int64_t first = (start + g) * group_size;
      rotate_input(start + g + 1 < groups ? &x[first] : last, std::ssize(x) - first, columns + first, rotated[g],
                   shifts);
    }
    Floats squares[lanes];
    for (std::int64_t g = 0; g < lanes; ++g) squares[g] = g < count ? squared_scales(rotated[g]) : hn::Set(floats, 1);
    gather_maxima(squares);
    alignas(line_bytes) std::array<float, lanes> scales;
    alignas(line_bytes) std::array<float, lanes> inverses;
    hn::Store(hn::Sqrt(squares[0]), floats, scales.data());
    hn::Store(hn::Div(hn::Set(floats, 1), hn::Load(floats, scales.data())), floats, inverses.data());
    for (std::int64_t g = 0; g < count; ++g) {
      InputGroup& group = out[(start + g) * stride];
      INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) {
        store_levels(rotated[g][v], inverses[g], &group.levels[v * lanes]);
      }
      group.scale = scales[g];
      group.shift = 0;
    }
    for (std::int64_t g = 0; g < count; ++g) find_offsets(out[(start + g) * stride], format.zero);
  }
  out->shift = hn::GetLane(hn::SumOfLanes(floats, shifts));
}

void round_blocks(std::span<const float> x, const quantized::Format& format, const std::byte* /*matrix*/,
                  void* groups_out, std::int64_t stride) {
  constexpr std::int64_t half = InputBlocks::half;
  constexpr float least_size = 1e-30F;
  auto* out = static_cast<InputBlocks*>(groups_out);
  const std::int64_t groups = divide_up(std::ssize(x), group_size);
  std::array<float, group_size> spare;
  const float* last = whole_group(x, (groups - 1) * group_size, spare);
  const auto half_at = [&](std::int64_t h) { return h / 2 + 1 < groups ? &x[h * half] : last + h % 2 * half; };

  for (std::int64_t start = 0; start < 2 * groups; start += lanes) {
    const std::int64_t count = std::min<std::int64_t>(lanes, 2 * groups - start);
    Floats largest[lanes];
    for (std::int64_t h = 0; h < lanes; ++h)
      largest[h] = h < count ? largest_of_half(half_at(start + h)) : hn::Zero(floats);
    gather_maxima(largest);
    alignas(line_bytes) std::array<float, lanes> scales;
    alignas(line_bytes) std::array<float, lanes> inverses;
    hn::Store(hn::Div(hn::Max(largest[0], hn::Set(floats, least_size)), hn::Set(floats, 127)), floats, scales.data());
    hn::Store(hn::Div(hn::Set(floats, 1), hn::Load(floats, scales.data())), floats, inverses.data());
    for (std::int64_t h = start; h < start + count; ++h) {
      InputBlocks& group = out[h / 2 * stride];
      const float* values = half_at(h);
      INGOT_UNROLLED for (std::int64_t i = 0; i < half; i += lanes) {
        store_levels(hn::LoadU(floats, values + i), inverses[h - start], &group.levels[h % 2 * half + i]);
      }
      group.scales[h % 2] = std::isinf(scales[h - start]) ? std::numeric_limits<float>::quiet_NaN() : scales[h - start];
    }
  }
  for (std::int64_t group = 0; group < groups; ++group) {
    if (format.block == half) {
      find_block_sums<half>(out[group * stride], format.zero);
    } else {
      find_block_sums<half / 2>(out[group * stride], format.zero);
    }
  }
}
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
