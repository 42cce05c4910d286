#pragma once

#include "ops/cpu/vector/path.hpp"

// How a path multiplies the four bytes of weights in each lane by a quad of x, and adds the products to the lane.
//
// Without one instruction for that, a lane keeps two sums of 16 bits, each for a strand, and a group takes two passes:
// one for its even quads and one for the odd. The sums may wrap around on the way, but each ends within 16 bits.
HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {

inline constexpr hn::Repartition<std::uint8_t, decltype(floats)> bytes;
using Bytes = hn::Vec<decltype(bytes)>;

// x86 has assembly because GCC 12 copies each sum twice around the intrinsics.
#if HWY_ARCH_X86 && defined(INGOT_DOT_PRODUCT)
struct Dot {
  static constexpr bool takes_unsigned = true;
  static constexpr int passes = 1;

  static HWY_INLINE Integers start(const InputGroup& x, int /*pass*/) { return hn::Set(integers, x.offset); }

  static HWY_INLINE void add(Integers& sums, Bytes weights, Integers quad) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(weights.raw), "v"(quad.raw));
  }

  static HWY_INLINE Integers finish(Integers sums) { return sums; }
};
#elif HWY_ARCH_X86
struct Dot {
  static constexpr bool takes_unsigned = true;
  static constexpr int passes = 2;

  static HWY_INLINE Integers start(const InputGroup& x, int pass) {
    return hn::BitCast(integers, hn::Set(words, x.strand_offsets[pass]));
  }

  static HWY_INLINE void add(Integers& sums, Bytes weights, Integers quad) {
    Integers pairs;
    asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
        : "+v"(sums.raw), "=&v"(pairs.raw)
        : "v"(weights.raw), "v"(quad.raw));
  }

  static HWY_INLINE Integers finish(Integers sums) {
    asm("vpmaddwd %1, %0, %0" : "+v"(sums.raw) : "v"(hn::Set(integers, 0x00010001).raw));
    return sums;
  }
};
#elif defined(INGOT_DOT_PRODUCT)
struct Dot {
  static constexpr bool takes_unsigned = false;
  static constexpr int passes = 1;

  static HWY_INLINE Integers start(const InputGroup& /*x*/, int /*pass*/) { return hn::Zero(integers); }

  static HWY_INLINE void add(Integers& sums, Bytes weights, Integers quad) {
    sums.raw = vdotq_s32(sums.raw, vreinterpretq_s8_u8(weights.raw), vreinterpretq_s8_s32(quad.raw));
  }

  static HWY_INLINE Integers finish(Integers sums) { return sums; }
};
#else
struct Dot {
  static constexpr bool takes_unsigned = false;
  static constexpr int passes = 2;

  static HWY_INLINE Integers start(const InputGroup& /*x*/, int /*pass*/) { return hn::Zero(integers); }

  static HWY_INLINE void add(Integers& sums, Bytes weights, Integers quad) {
    const int8x16_t a = vreinterpretq_s8_u8(weights.raw);
    const int8x16_t b = vreinterpretq_s8_s32(quad.raw);
    const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
    sums.raw = vreinterpretq_s32_s16(vaddq_s16(vreinterpretq_s16_s32(sums.raw), pairs));
  }

  static HWY_INLINE Integers finish(Integers sums) { return Integers{vpaddlq_s16(vreinterpretq_s16_s32(sums.raw))}; }
};
#endif

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
