#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/cpu/tile_table.hpp"
#include "ops/cpu/vector/path.hpp"

// A group of 64 floats in registers, for vectors of any width.
HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {

using quantized::group_size;

inline constexpr int group_vectors = group_size / lanes;

HWY_INLINE auto lanes_with_bit(int bit) {
  return hn::RebindMask(floats, hn::TestBit(hn::Iota(integers, 0), hn::Set(integers, bit)));
}

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would lose the target attribute
/// Element i ^ stride of `run`, for each element i of its vector `v`.
template <int stride>
HWY_INLINE Floats partners(const Floats* run, int v) {
  if constexpr (stride >= lanes) {
    return run[v ^ (stride / lanes)];
  } else {
    const Integers others = hn::Xor(hn::Iota(integers, 0), hn::Set(integers, stride));
    return hn::TableLookupLanes(run[v], hn::IndicesFromVec(floats, others));
  }
}

/// Multiplies a group by H.
template <int stride = 1>
HWY_INLINE void hadamard(Floats (&group)[group_vectors]) {
  Floats next[group_vectors];
  INGOT_UNROLLED for (int v = 0; v < group_vectors; ++v) {
    const Floats other = partners<stride>(group, v);
    if constexpr (stride >= lanes) {
      next[v] = (v & (stride / lanes)) != 0 ? hn::Sub(other, group[v]) : hn::Add(other, group[v]);
    } else {
      const Floats signs = hn::IfThenElse(lanes_with_bit(stride), hn::Set(floats, -1), hn::Set(floats, 1));
      next[v] = hn::MulAdd(group[v], signs, other);
    }
  }
  INGOT_UNROLLED for (int v = 0; v < group_vectors; ++v) group[v] = next[v];
  if constexpr (stride < group_size / 2) hadamard<2 * stride>(group);
}
// NOLINTEND(modernize-avoid-c-arrays)

HWY_INLINE Floats load_spreads(const quantized::Column* columns) {
  return low_halves(hn::LoadU(words, reinterpret_cast<const std::uint32_t*>(columns)));
}

HWY_INLINE Floats load_means(const quantized::Column* columns) {
  return high_halves(hn::LoadU(words, reinterpret_cast<const std::uint32_t*>(columns)));
}

/// The group of a row that starts at `first`. One that passes the row's end is completed with zeros in `spare`.
inline const float* whole_group(std::span<const float> row, std::int64_t first, std::array<float, group_size>& spare) {
  if (first + group_size <= std::ssize(row)) return &row[first];
  std::fill(std::ranges::copy(row.subspan(first), spare.begin()).out, spare.end(), 0.0F);
  return spare.data();
}

/// For a group of which only `width` columns are of the row. If half of it or more is zeros, H repeats its results. A
/// trace in the padding moves the repeats about half a step of 8 bits apart, so that together they hold a bit more.
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
HWY_INLINE void dither_padding(Floats (&group)[group_vectors], std::int64_t width) {
  constexpr double steps_in_length = 40;
  if (width > group_size / 2) return;
  std::array<float, group_size> row;
  INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) hn::StoreU(group[v], floats, &row[v * lanes]);
  double squares = 0;
  for (const double value : row) squares += value * value;
  auto trace = static_cast<float>(std::sqrt(squares) / steps_in_length / 4);
  for (std::int64_t column = group_size / 2; column >= width; column /= 2, trace /= 2) row[column] = trace;
  INGOT_UNROLLED for (std::int64_t v = 0; v < group_vectors; ++v) group[v] = hn::LoadU(floats, &row[v * lanes]);
}

/// Rounding 16 values adds at most 2 to the length of their vector. The rest allows for the rounding of floats.
inline constexpr float longest_unrounded_strand = quantized::longest_strand - 2.01F;

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
