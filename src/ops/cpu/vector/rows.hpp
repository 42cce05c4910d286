#pragma once

#include <cmath>
#include <numbers>

#include "ops/cpu/vector/path.hpp"

// What the kernels over one contiguous row of f32, of any length and alignment, are made of.
HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {

inline constexpr hn::ScalableTag<float> wide;
inline constexpr hn::CappedTag<float, 1> single;
inline constexpr std::int64_t width = hn::MaxLanes(wide);

/// Calls `body(tag, index)` for whole vectors, then for single elements.
template <class Body>
HWY_INLINE void for_each_vector(std::int64_t count, const Body& body) {
  std::int64_t i = 0;
  for (; i + width <= count; i += width) body(wide, i);
  for (; i < count; ++i) body(single, i);
}

/// The sum of the lanes of `term(tag, index)` over a row.
template <class Term>
HWY_INLINE float sum_of(std::int64_t count, const Term& term) {
  auto sums = hn::Zero(wide);
  std::int64_t i = 0;
  for (; i + width <= count; i += width) sums = hn::Add(sums, term(wide, i));
  float total = hn::GetLane(hn::SumOfLanes(wide, sums));
  for (; i < count; ++i) total += hn::GetLane(term(single, i));
  return total;
}

/// exp(x) for x below 88. Results near the subnormals, which some processors are slow to multiply, become 0.
template <class Tag, class Vector>
HWY_INLINE Vector exponential(Tag tag, Vector x) {
  // x = n ln 2 + rest. Adding this number rounds n to an integer, and leaves 2^n's exponent in the lowest bits.
  const Vector rounder = hn::Set(tag, 0x1.8p23F + 127);
  const Vector rounded = hn::MulAdd(x, hn::Set(tag, std::numbers::log2e_v<float>), rounder);
  const Vector power = hn::BitCast(tag, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>{}, rounded)));
  const Vector n = hn::Sub(rounded, rounder);
  constexpr float coarse_ln2 = 355.0F / 512;  // Its multiples are exact.
  constexpr auto fine_ln2 = static_cast<float>(std::numbers::ln2 - coarse_ln2);
  const Vector rest = hn::NegMulAdd(n, hn::Set(tag, fine_ln2), hn::NegMulAdd(n, hn::Set(tag, coarse_ln2), x));
  Vector series = hn::Set(tag, 0.0082902833F);  // A minimax fit of exp(rest), within 1e-7 of it.
  for (const float coefficient : {0.0418980961F, 0.166676376F, 0.499991483F, 0.999999707F, 1.0F}) {
    series = hn::MulAdd(series, rest, hn::Set(tag, coefficient));
  }
  return hn::IfThenZeroElse(hn::Lt(x, hn::Set(tag, -80.0F)), hn::Mul(series, power));
}

/// A norm makes (x - mean) * scale of a row.
struct Spread {
  float mean;
  float scale;
};

HWY_INLINE Spread spread_of(ops::Norm op, const float* x, std::int64_t count) {
  const auto length = static_cast<float>(count);
  const auto element = [=](auto tag, std::int64_t i) HWY_ATTR { return hn::LoadU(tag, x + i); };
  const float mean = op.centred ? sum_of(count, element) / length : 0;
  const auto square = [=](auto tag, std::int64_t i) HWY_ATTR {
    const auto centred = hn::Sub(element(tag, i), hn::Set(tag, mean));
    return hn::Mul(centred, centred);
  };
  return {mean, 1 / std::sqrt(sum_of(count, square) / length + op.epsilon)};
}

template <class Tag>
HWY_INLINE auto normalized(Tag tag, const float* x, Spread spread) {
  return hn::Mul(hn::Sub(hn::LoadU(tag, x), hn::Set(tag, spread.mean)), hn::Set(tag, spread.scale));
}

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
