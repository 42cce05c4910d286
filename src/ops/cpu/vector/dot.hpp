#pragma once

#include "ops/cpu/tile_table.hpp"
#include "ops/cpu/vector/path.hpp"

// How a path multiplies the four bytes of weights in each lane by a quad of x, and adds the products to the lane.
//
// Without one instruction for that, a lane keeps two short sums, of 16 bits and each for a strand, and a group takes
// two passes: one for its even quads and one for the odd. The sums may wrap around on the way, but each ends in range.
HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {

#if defined(INGOT_DOT_PRODUCT) || HWY_TARGET == HWY_SCALAR
inline constexpr bool has_short_sums = false;
#else
inline constexpr bool has_short_sums = true;
#endif

inline constexpr int passes = has_short_sums ? 2 : 1;

/// x86 multiplies signed bytes by unsigned ones, which the weights then are.
inline constexpr bool takes_unsigned = HWY_ARCH_X86 != 0 && lanes > 1;

#if HWY_TARGET == HWY_SCALAR
inline void find_offsets(InputGroup& /*x*/, int /*zero*/) {}
#else
inline constexpr hn::Repartition<std::uint8_t, decltype(floats)> bytes;
using Bytes = hn::Vec<decltype(bytes)>;

// x86 has assembly, since compilers regroup the additions of the intrinsics until the sums leave the registers.
HWY_INLINE void add_products(Integers& sums, Bytes weights, Integers quads) {
#if HWY_ARCH_X86 && defined(INGOT_DOT_PRODUCT)
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(weights.raw), "v"(quads.raw));
#elif HWY_ARCH_X86
  Integers pairs;
  asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
      : "+v"(sums.raw), "=&v"(pairs.raw)
      : "v"(weights.raw), "v"(quads.raw));
#elif defined(INGOT_DOT_PRODUCT)
  sums.raw = vdotq_s32(sums.raw, vreinterpretq_s8_u8(weights.raw), vreinterpretq_s8_s32(quads.raw));
#else
  const int8x16_t a = vreinterpretq_s8_u8(weights.raw);
  const int8x16_t b = vreinterpretq_s8_s32(quads.raw);
  const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
  sums.raw = vreinterpretq_s32_s16(vaddq_s16(vreinterpretq_s16_s32(sums.raw), pairs));
#endif
}

HWY_INLINE Integers start_pass(const InputGroup& x, int pass) {
  return takes_unsigned && pass < passes ? hn::Set(integers, x.offsets[pass]) : hn::Zero(integers);
}

/// A lane's whole sum.
HWY_INLINE Integers end_pass(Integers sums) {
#if HWY_ARCH_X86 && !defined(INGOT_DOT_PRODUCT)
  asm("vpmaddwd %1, %0, %0" : "+v"(sums.raw) : "v"(hn::Set(integers, 0x00010001).raw));
#elif !defined(INGOT_DOT_PRODUCT)
  sums.raw = vpaddlq_s16(vreinterpretq_s16_s32(sums.raw));
#endif
  return sums;
}

/// The same for signed weights of any size, into a lane's whole sum, where a path has short sums.
HWY_INLINE void add_wide_products(Integers& sums, Bytes weights, Integers quads) {
#if HWY_TARGET == HWY_AVX3
  quads.raw = _mm512_mask_sub_epi8(quads.raw, _mm512_movepi8_mask(weights.raw), _mm512_setzero_si512(), quads.raw);
  const Integers pairs{_mm512_maddubs_epi16(_mm512_abs_epi8(weights.raw), quads.raw)};
#elif HWY_TARGET == HWY_AVX2
  const Integers pairs{_mm256_maddubs_epi16(_mm256_abs_epi8(weights.raw), _mm256_sign_epi8(quads.raw, weights.raw))};
#else
  Integers pairs = hn::Zero(integers);
  add_products(pairs, weights, quads);
#endif
  sums = hn::Add(sums, end_pass(pairs));
}

/// Adds the halves of a vector until it has 8 bytes.
template <class Tag>
HWY_INLINE auto folded(Tag /*tag*/, hn::Vec<Tag> x) {
  if constexpr (hn::MaxLanes(Tag{}) * sizeof(hn::TFromD<Tag>) == sizeof(InputGroup::offsets)) {
    return x;
  } else {
    constexpr hn::Half<Tag> half;
    return folded(half, hn::Add(hn::LowerHalf(half, x), hn::UpperHalf(half, x)));
  }
}

/// A pass starts from minus what it would gather from weights that all stand for 0.
HWY_INLINE void find_offsets([[maybe_unused]] InputGroup& x, [[maybe_unused]] int zero) {
  if constexpr (takes_unsigned) {
    using Sum = std::conditional_t<has_short_sums, std::int16_t, std::int32_t>;
    constexpr hn::Repartition<Sum, decltype(floats)> wide_sums;
    constexpr hn::Full64<Sum> two_passes;
    Integers sums = hn::Zero(integers);
    INGOT_UNROLLED for (std::size_t i = 0; i < x.levels.size(); i += sizeof(Bytes)) {
      const Bytes quads = hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(&x.levels[i]));
      add_products(sums, hn::Set(bytes, static_cast<std::uint8_t>(zero)), hn::BitCast(integers, quads));
    }
    auto offsets = hn::Neg(folded(wide_sums, hn::BitCast(wide_sums, sums)));
    if constexpr (!has_short_sums) offsets = hn::SumOfLanes(two_passes, offsets);
    hn::StoreU(offsets, two_passes, reinterpret_cast<Sum*>(x.offsets.data()));
  }
}
#endif

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
