#pragma once

#include <algorithm>
#include <cstdint>
#include <ingot/bytes.hpp>
#include <ingot/device.hpp>
#include <ingot/small_float.hpp>
#include <limits>
#include <stdexcept>
#include <string_view>
#include <type_traits>

namespace ingot {

/// The type of a tensor's elements. Later releases may add more.
enum class ElementType { f32, f16, bf16, f8_e4m3, f8_e5m2, f4_e2m1, i8, u8, i16, u16, i32, u32, i64, u64 };

/// How frozen weight matrices are held. Later releases may add more.
enum class Weights {
  f32,     ///< Also computes and caches in f32.
  bf16,    ///< Also keeps the KV cache in bf16. A product may round its other operand to bf16; sums are in f32.
  q8,      ///< About 8 bits a weight, and otherwise as bf16. A product may round its other operand to 8 bits too.
  q4,      ///< About 4 bits a weight, and otherwise as q8.
  q5,      ///< The same with 5 bits.
  q6,      ///< The same with 6 bits.
  stored,  ///< Each matrix exactly as its file has it, quantized or not, and otherwise as q8.
};

/// The enumerator's own name.
std::string_view to_string(ElementType type) noexcept;
std::string_view to_string(Weights weights) noexcept;

constexpr int element_bits(ElementType type) noexcept {
  using enum ElementType;
  if (type == f4_e2m1) return 4;
  if (type == f8_e4m3 || type == f8_e5m2 || type == i8 || type == u8) return 8;
  if (type == f16 || type == bf16 || type == i16 || type == u16) return 16;
  return type == i64 || type == u64 ? 64 : 32;
}

/// The bytes that `count` elements take, rounded up. Throws std::overflow_error if that exceeds 64 bits.
constexpr std::uint64_t storage_size(ElementType type, std::uint64_t count) {
  const auto bytes = static_cast<std::uint64_t>(element_bits(type) / 8);
  if (bytes == 0) return (count / 2) + (count % 2);
  if (count > std::numeric_limits<std::uint64_t>::max() / bytes) {
    throw std::overflow_error{"storage_size: the size in bytes exceeds 64 bits"};
  }
  return count * bytes;
}

/// The alignment, in bytes, of every allocation of `type`: a whole vector on the CPU, and on a GPU whole warps'
/// elements.
constexpr std::uint64_t alignment(ElementType type, DeviceType device) {
  if (device == DeviceType::cpu) return cpu_simd_alignment;
  return std::max(storage_size(type, cuda_warp_size), cpu_simd_alignment);
}

/// The element type that a C++ type stands for. There is none for f4_e2m1, whose elements share bytes.
template <class T>
consteval ElementType element_type_of() {
  using Plain = std::remove_cv_t<T>;
  using enum ElementType;
  if constexpr (std::is_same_v<Plain, float>) {
    return f32;
  } else if constexpr (std::is_same_v<Plain, Float16>) {
    return f16;
  } else if constexpr (std::is_same_v<Plain, BFloat16>) {
    return bf16;
  } else if constexpr (std::is_same_v<Plain, Float8E4M3>) {
    return f8_e4m3;
  } else if constexpr (std::is_same_v<Plain, Float8E5M2>) {
    return f8_e5m2;
  } else {
    // Whether a plain char is signed depends on the platform.
    constexpr bool is_number = !std::is_same_v<Plain, bool> && !std::is_same_v<Plain, char>;
    static_assert(std::is_integral_v<Plain> && is_number && sizeof(Plain) <= 8, "no ElementType has this C++ type");
    // The integer types are listed by width, each signed one before its unsigned twin.
    const int steps = (2 * std::countr_zero(sizeof(Plain))) + (std::is_signed_v<Plain> ? 0 : 1);
    return static_cast<ElementType>(static_cast<int>(i8) + steps);
  }
}

}  // namespace ingot
