// A row of x as the InputGroups that one quantized matrix takes.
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

HWY_INLINE void store_levels(const Floats (&group)[group_vectors], float inverse_scale, InputGroup& out) {
  constexpr hn::Rebind<std::int8_t, decltype(floats)> narrow;
  INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) {
    const Integers levels = nearest_integers(hn::Mul(group[v], hn::Set(floats, inverse_scale)));
    hn::StoreU(hn::DemoteTo(narrow, levels), narrow, &out.levels[v * lanes]);
  }
}

HWY_INLINE void rotate_group(const float* x, const quantized::Column* columns, Floats (&group)[group_vectors],
                             Floats& shifts) {
  Floats values[group_vectors];
  Floats shift = hn::Zero(floats);
  INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) {
    const Floats value = hn::LoadU(floats, x + v * lanes);
    shift = hn::MulAdd(value, load_means(columns + v * lanes), shift);
    values[v] = hn::Mul(value, load_spreads(columns + v * lanes));
  }
  shifts = hn::Add(shifts, shift);
  hadamard(values);
  INGOT_UNROLLED for (int v = 0; v < group_vectors; ++v) group[v] = values[v];
}

}  // namespace

// A group's steps each wait for the one before. So each step is taken for a batch of groups, which then overlap.
void round_input(std::span<const float> x, const quantized::Column* columns, int zero, InputGroup* out,
                 std::int64_t stride) {
  const std::int64_t groups = divide_up(std::ssize(x), group_size);
  std::array<float, group_size> spare;
  const float* last = whole_group(x, (groups - 1) * group_size, spare);
  Floats shifts = hn::Zero(floats);

  for (std::int64_t start = 0; start < groups; start += lanes) {
    const std::int64_t count = std::min<std::int64_t>(lanes, groups - start);
    Floats rotated[lanes][group_vectors];
    for (std::int64_t g = 0; g < count; ++g) {
      const std::int64_t first = (start + g) * group_size;
      rotate_group(start + g + 1 < groups ? &x[first] : last, columns + first, rotated[g], shifts);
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
      store_levels(rotated[g], inverses[g], group);
      group.scale = scales[g];
      group.shift = 0;
    }
    for (std::int64_t g = 0; g < count; ++g) find_offsets(out[(start + g) * stride], zero);
  }
  out->shift = hn::GetLane(hn::SumOfLanes(floats, shifts));
}
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
