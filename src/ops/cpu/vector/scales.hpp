#pragma once

#include "ops/cpu/vector/totals.hpp"

// The scales and offsets of a quantized panel, from its entries. Each lane is a row.
HWY_BEFORE_NAMESPACE();
namespace ingot::cpu::INGOT_PATH {

using quantized::Code;
using quantized::Layout;

/// Vector `v` of a panel's 16 numbers of type T, in 32 bits.
template <class T>
HWY_INLINE Integers load_entries(const std::byte* entries, std::int64_t v) {
  constexpr hn::Rebind<T, decltype(floats)> narrow;
  const auto own = hn::LoadU(narrow, reinterpret_cast<const T*>(entries) + v * lanes);
  if constexpr (sizeof(T) == sizeof(float)) {
    return own;
  } else {
    return hn::PromoteTo(integers, own);
  }
}

inline constexpr hn::Rebind<hwy::float16_t, decltype(floats)> halves;

HWY_INLINE Floats load_halves(const std::byte* entries, std::int64_t v) {
  return hn::PromoteTo(floats, hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(entries) + v * lanes));
}

/// The value of the f16 in each lane, whose high half is 0.
HWY_INLINE Floats from_half(Integers bits) {
  return hn::PromoteTo(floats, hn::BitCast(halves, hn::DemoteTo(hn::RebindToUnsigned<decltype(halves)>{}, bits)));
}

struct BlockScales {
  Floats scales;
  Floats offsets;
};

template <Code code>
class PanelScales {
 public:
  PanelScales(const std::byte* panel, const Layout& layout)
      : spans_{panel}, blocks_{panel + layout.block_offset(0)}, span_shift_{layout.span_shift} {}

  HWY_INLINE BlockScales at(std::int64_t block, std::int64_t v) const {
    using enum quantized::BlockEntry;
    const int shift = format.span != 0 ? Layout{code, 0}.span_shift : span_shift_;
    const std::int64_t span = format.span == format.block ? block : block * format.block >> shift;
    const BlockScales own = of_span(spans_ + span * panel_rows * format.span_entry_bytes(), v);
    const std::byte* entries = blocks_ + block * panel_rows * format.block_entry_bytes();
    if constexpr (format.block_entry == none) {
      return own;
    } else if constexpr (format.block_entry == byte) {
      return {times(own.scales, load_entries<std::int8_t>(entries, v)), own.offsets};
    } else {
      using Pair = std::conditional_t<format.block_entry == two_bytes, std::uint16_t, std::uint8_t>;
      constexpr int half = 4 * sizeof(Pair);
      const Integers pairs = load_entries<Pair>(entries, v);
      return {times(own.scales, low_bits<half>(pairs)), times(own.offsets, hn::ShiftRight<half>(pairs))};
    }
  }

 private:
  static constexpr quantized::Format format = format_of(code);

  static HWY_INLINE Floats times(Floats x, Integers factors) { return hn::Mul(x, hn::ConvertTo(floats, factors)); }

  template <int count>
  static HWY_INLINE Integers low_bits(Integers x) {
    return hn::And(x, hn::Set(integers, (1 << count) - 1));
  }

  static HWY_INLINE BlockScales of_span(const std::byte* entries, std::int64_t v) {
    using enum quantized::SpanEntry;
    const Floats zero = hn::Zero(floats);
    if constexpr (format.span_entry == none) {
      return {hn::Set(floats, 1), zero};
    } else if constexpr (format.span_entry == e8m0) {
      const Integers bits = hn::ShiftLeft<23>(load_entries<std::uint8_t>(entries, v));
      return {hn::Mul(hn::BitCast(floats, hn::Max(bits, hn::Set(integers, 1 << 22))), hn::Set(floats, 0.5F)), zero};
    } else if constexpr (format.span_entry == bf16) {
      return {low_halves(hn::BitCast(words, load_entries<std::uint16_t>(entries, v))), zero};
    } else if constexpr (format.span_entry == f16) {
      return {load_halves(entries, v), zero};
    } else {
      const Integers word = load_entries<std::int32_t>(entries, v);
      if constexpr (format.span_entry == f32) {
        return {hn::BitCast(floats, word), zero};
      } else if constexpr (format.span_entry == f16_and_offset) {
        return {from_half(low_bits<16>(word)), from_half(low_bits<16>(hn::ShiftRight<16>(word)))};
      } else {
        const Floats scales = hn::BitCast(floats, hn::Xor(word, low_bits<8>(word)));
        return {scales, times(scales, hn::Sub(hn::Set(integers, format.zero), low_bits<8>(word)))};
      }
    }
  }

  const std::byte* spans_;
  const std::byte* blocks_;
  int span_shift_;
};

}  // namespace ingot::cpu::INGOT_PATH
HWY_AFTER_NAMESPACE();
