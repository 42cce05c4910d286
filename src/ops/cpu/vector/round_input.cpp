// A row of x as the InputGroups that one quantized matrix takes.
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

/// The square of the least scale that keeps the levels within the bounds of InputGroup.
HWY_INLINE float squared_scale(const Floats (&group)[group_vectors]) {
  Floats squares[period_vectors];
  for (Floats& sum : squares) sum = hn::Zero(floats);
  Floats sizes[group_vectors];
  INGOT_UNROLLED for (int v = 0; v < group_vectors; ++v) {
    squares[v % period_vectors] = hn::MulAdd(group[v], group[v], squares[v % period_vectors]);
    sizes[v] = hn::Abs(group[v]);
  }
  total_by_strand(squares);
  Floats pairs = hn::Zero(floats);
  INGOT_UNROLLED for (int v = 0; v < group_vectors; ++v) {
    pairs = hn::Max(pairs, hn::Add(sizes[v], partners<1>(sizes, v)));
  }
  pairs = hn::Mul(pairs, hn::Set(floats, 1.0F / (InputGroup::largest_pair - 1)));
  Floats most = hn::MulAdd(pairs, pairs, hn::Set(floats, least_square));
  const Floats per_strand = hn::Set(floats, 1 / (longest_unrounded_strand * longest_unrounded_strand));
  for (const Floats& sum : squares) most = hn::Max(most, hn::Mul(sum, per_strand));
  return hn::GetLane(hn::MaxOfLanes(floats, most));
}

HWY_INLINE void store_levels(const float* group, float inverse_scale, int zero, InputGroup& out) {
  constexpr hn::Rebind<std::int8_t, decltype(floats)> bytes;
  Integers sums[period_vectors];
  for (Integers& sum : sums) sum = hn::Zero(integers);
  INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) {
    const Integers levels =
        nearest_integers(hn::Mul(hn::Load(floats, group + v * lanes), hn::Set(floats, inverse_scale)));
    hn::StoreU(hn::DemoteTo(bytes, levels), bytes, &out.levels[v * lanes]);
    sums[v % period_vectors] = hn::Add(sums[v % period_vectors], levels);
  }
  Floats totals[period_vectors];
  for (int v = 0; v < period_vectors; ++v) totals[v] = hn::ConvertTo(floats, sums[v]);
  total_by_strand(totals);
  alignas(line_bytes) std::array<std::uint32_t, std::size_t{period_vectors} * lanes> offsets;
  for (std::int64_t v = 0; v < period_vectors; ++v) {
    const Floats offset = hn::Mul(totals[v], hn::Set(floats, static_cast<float>(-zero)));
    hn::Store(hn::BitCast(words, nearest_integers(offset)), words, &offsets[v * lanes]);
  }
  out.offset = static_cast<std::int32_t>(offsets[0] + offsets[2] + offsets[4] + offsets[6]);
  out.strand_offsets = {(offsets[0] & 0xFFFFU) | (offsets[2] << 16), (offsets[4] & 0xFFFFU) | (offsets[6] << 16)};
}

}  // namespace

// A group's steps each wait for the one before. So they are taken for several groups in turn, which then overlap.
void round_input(std::span<const float> x, const quantized::Column* columns, int zero, InputGroup* out,
                 std::int64_t stride) {
  constexpr std::int64_t batch = 16;
  alignas(line_bytes) std::array<float, batch * group_size> rotated;
  alignas(line_bytes) std::array<float, batch> scales{};
  alignas(line_bytes) std::array<float, batch> inverses;
  std::array<float, group_size> spare;
  Floats shifts = hn::Zero(floats);

  const std::int64_t groups = divide_up(std::ssize(x), group_size);
  for (std::int64_t start = 0; start < groups; start += batch) {
    const std::int64_t count = std::min(batch, groups - start);
    for (std::int64_t g = 0; g < count; ++g) {
      const std::int64_t first = (start + g) * group_size;
      const float* values = whole_group(x, first, spare);
      Floats group[group_vectors];
      INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) {
        const Floats value = hn::LoadU(floats, values + v * lanes);
        shifts = hn::MulAdd(value, load_means(columns + first + v * lanes), shifts);
        group[v] = hn::Mul(value, load_spreads(columns + first + v * lanes));
      }
      hadamard(group);
      INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) {
        hn::Store(group[v], floats, &rotated[g * group_size + v * lanes]);
      }
    }
    for (std::int64_t g = 0; g < count; ++g) {
      Floats group[group_vectors];
      INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) {
        group[v] = hn::Load(floats, &rotated[g * group_size + v * lanes]);
      }
      scales[g] = squared_scale(group);
    }
    for (std::int64_t g = 0; g < count; g += lanes) {
      const Floats scale = hn::Sqrt(hn::Load(floats, &scales[g]));
      hn::Store(scale, floats, &scales[g]);
      hn::Store(hn::Div(hn::Set(floats, 1), scale), floats, &inverses[g]);
    }
    for (std::int64_t g = 0; g < count; ++g) {
      InputGroup& group = out[(start + g) * stride];
      store_levels(&rotated[g * group_size], inverses[g], zero, group);
      group.scale = scales[g];
      group.shift = 0;
    }
  }
  out->shift = hn::GetLane(hn::SumOfLanes(floats, shifts));
}
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
