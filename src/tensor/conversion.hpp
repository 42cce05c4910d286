#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/element_type.hpp>

namespace ingot::tensor {

/// Converts elements [begin, end) of one host array into the same places of another, by the rules of `ingot::convert`.
/// `begin` is even, so that ranges that are converted at the same time share no byte of f4_e2m1.
void convert_elements(const std::byte* source, ElementType from, std::byte* destination, ElementType to,
                      std::int64_t begin, std::int64_t end);

/// The same rounding as BFloat16's constructor, in a form that compilers vectorise.
inline BFloat16 round_to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool is_nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  const std::uint32_t rounded = is_nan ? bits | 0x7FFF0000U : bits + 0x7FFFU + ((bits >> 16) & 1U);
  return BFloat16::from_bits(static_cast<std::uint16_t>(rounded >> 16));
}

}  // namespace ingot::tensor
