#pragma once

#include <hwy/highway.h>

#include "ops/cpu/paths.hpp"

// The files of this folder are compiled once per path, with INGOT_PATH naming its namespace and Highway fixed to its
// instructions. Only code between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE may use those, so that inline functions
// from other headers stay fit for any processor.
namespace ingot::cpu::INGOT_PATH {

namespace hn = hwy::HWY_NAMESPACE;

TileKernels f32_tiles();
TileKernels bf16_tiles();
TrainingKernels training_kernels();
RecurrentKernels recurrent_kernels();
TransposeWords transpose_words;
// NOLINTNEXTLINE(readability-redundant-declaration): only the portable path has them in paths.hpp
RoundInput round_input, round_blocks;
SetKernels set_block_kernels, set_small_float_kernels;
void rotate_group(const GroupToRotate& group, Targets& targets);
void encode_group(const GroupToEncode& group);

}  // namespace ingot::cpu::INGOT_PATH

HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {

// A line of a panel is one vector or several.
inline constexpr hn::CappedTag<float, panel_rows> floats;
inline constexpr hn::RebindToUnsigned<decltype(floats)> words;
inline constexpr hn::RebindToSigned<decltype(floats)> integers;
using Floats = hn::Vec<decltype(floats)>;
using Words = hn::Vec<decltype(words)>;
using Integers = hn::Vec<decltype(integers)>;

inline constexpr int lanes = hn::MaxLanes(floats);
inline constexpr int vectors_per_panel = panel_rows / lanes;

/// The first, or the second, of the two bf16 in each lane.
HWY_INLINE Floats low_halves(Words pairs) { return hn::BitCast(floats, hn::ShiftLeft<16>(pairs)); }
HWY_INLINE Floats high_halves(Words pairs) { return hn::BitCast(floats, hn::And(pairs, hn::Set(words, 0xFFFF0000U))); }

/// A value past 32 bits, or a NaN, gives any integer. Highway's NearestInt spends three more instructions on those.
HWY_INLINE Integers nearest_integers(Floats x) {
#if HWY_TARGET == HWY_AVX3
  return Integers{_mm512_cvtps_epi32(x.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Integers{_mm256_cvtps_epi32(x.raw)};
#else
  return hn::NearestInt(x);
#endif
}

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
