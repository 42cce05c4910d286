#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace ingot {

/// Which values beyond the finite ones a SmallFloat has.
enum class NonFinite {
  ieee,      ///< Infinities and NaNs, in the top exponent. Overflow gives infinity.
  nan_only,  ///< One NaN, with every bit set. Overflow gives NaN.
  none,      ///< Overflow gives the largest value, and NaN gives zero.
};

/// A floating-point number of 16 bits or fewer, for storage: a sign, an exponent and a mantissa, from the top bit down.
/// Conversion to it rounds once, to nearest with ties to even; conversion from it is exact.
template <int exponent_bits, int mantissa_bits, NonFinite non_finite>
class SmallFloat {
 public:
  using Bits = std::conditional_t<(exponent_bits + mantissa_bits < 8), std::uint8_t, std::uint16_t>;

  constexpr SmallFloat() noexcept = default;
  explicit constexpr SmallFloat(double value) noexcept : bits_{static_cast<Bits>(encode(value))} {}

  static constexpr SmallFloat from_bits(Bits bits) noexcept { return std::bit_cast<SmallFloat>(bits); }
  constexpr Bits bits() const noexcept { return bits_; }

  explicit constexpr operator float() const noexcept {
    const std::uint32_t magnitude = bits_ & (sign_bit - 1);
    const std::uint32_t sign = (bits_ & sign_bit) << (31 - exponent_bits - mantissa_bits);
    return std::bit_cast<float>(sign | decode(magnitude));
  }

 private:
  static constexpr int bias = (1 << (exponent_bits - 1)) - 1;
  static constexpr std::uint32_t sign_bit = 1U << (exponent_bits + mantissa_bits);
  static constexpr std::uint32_t smallest_normal = 1U << mantissa_bits;
  static constexpr std::uint32_t overflow = non_finite == NonFinite::ieee ? sign_bit - smallest_normal : sign_bit - 1;

  static constexpr std::uint32_t decode(std::uint32_t magnitude) noexcept {
    const std::uint32_t shifted = magnitude << (23 - mantissa_bits);
    if constexpr (exponent_bits == 8) {
      return shifted;
    } else {
      constexpr float subnormal_step = 1.0F / (1U << (bias - 1 + mantissa_bits));
      if (magnitude < smallest_normal)
        return std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * subnormal_step);
      if (non_finite != NonFinite::none && magnitude >= overflow) return 0x7F800000U | shifted;
      return shifted + ((127U - bias) << 23);
    }
  }

  static constexpr std::uint32_t encode(double value) noexcept {
    constexpr std::uint64_t one = 1;
    const auto source = std::bit_cast<std::uint64_t>(value);
    const std::uint32_t sign = source >> 63 != 0 ? sign_bit : 0;
    const std::uint64_t magnitude = source & ((one << 63) - 1);
    if (magnitude > std::uint64_t{0x7FF} << 52) return non_finite == NonFinite::none ? 0 : sign | (sign_bit - 1);

    // A subnormal result drops more bits. The leading bit, and any carry from rounding, add into the exponent.
    const int exponent = static_cast<int>(magnitude >> 52) - 1023 + bias;
    const int dropped = std::min(52 - mantissa_bits + std::max(1 - exponent, 0), 63);
    const std::uint64_t significand = (magnitude & ((one << 52) - 1)) | (one << 52);
    const std::uint64_t rounded =
        (significand + (one << (dropped - 1)) - 1 + ((significand >> dropped) & 1)) >> dropped;
    const std::uint64_t result = (static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << mantissa_bits) + rounded;
    return sign | static_cast<std::uint32_t>(std::min<std::uint64_t>(result, overflow));
  }

  Bits bits_ = 0;
};

using Float16 = SmallFloat<5, 10, NonFinite::ieee>;
using BFloat16 = SmallFloat<8, 7, NonFinite::ieee>;
using Float8E4M3 = SmallFloat<4, 3, NonFinite::nan_only>;
using Float8E5M2 = SmallFloat<5, 2, NonFinite::ieee>;
/// One value, in the low four bits. A tensor holds two to a byte, the first in the low half.
using Float4E2M1 = SmallFloat<2, 1, NonFinite::none>;

}  // namespace ingot
