#include "tensor/conversion.hpp"

#include <array>
#include <cmath>
#include <concepts>
#include <limits>
#include <utility>

namespace ingot::tensor {
namespace {

template <class Visitor>
void visit_type(ElementType type, const Visitor& visit) {
  switch (type) {
    case ElementType::f32: return visit(float{});
    case ElementType::f16: return visit(Float16{});
    case ElementType::bf16: return visit(BFloat16{});
    case ElementType::f8_e4m3: return visit(Float8E4M3{});
    case ElementType::f8_e5m2: return visit(Float8E5M2{});
    case ElementType::f4_e2m1: return visit(Float4E2M1{});
    case ElementType::i8: return visit(std::int8_t{});
    case ElementType::u8: return visit(std::uint8_t{});
    case ElementType::i16: return visit(std::int16_t{});
    case ElementType::u16: return visit(std::uint16_t{});
    case ElementType::i32: return visit(std::int32_t{});
    case ElementType::u32: return visit(std::uint32_t{});
    case ElementType::i64: return visit(std::int64_t{});
    case ElementType::u64: return visit(std::uint64_t{});
  }
}

/// An element, exactly, as one of float, int64_t and uint64_t.
template <class T>
auto load(const std::byte* array, std::int64_t i) {
  if constexpr (std::same_as<T, Float4E2M1>) {
    return static_cast<float>(T::from_bits(std::to_integer<std::uint8_t>(array[i / 2] >> (i % 2 * 4))));
  } else {
    using Integer = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    return static_cast<std::conditional_t<std::integral<T>, Integer, float>>(reinterpret_cast<const T*>(array)[i]);
  }
}

template <class T>
void store(std::byte* array, std::int64_t i, T value) {
  if constexpr (std::same_as<T, Float4E2M1>) {
    const std::byte bits{value.bits()};
    array[i / 2] = i % 2 == 0 ? bits : array[i / 2] | bits << 4;
  } else {
    reinterpret_cast<T*>(array)[i] = value;
  }
}

/// A double that rounds to any small float as the integer itself would: lost bits leave their mark in the lowest kept.
template <std::integral T>
double rounded_to_odd(T value) {
  constexpr std::uint64_t lost = (1U << 11) - 1;
  const bool negative = std::cmp_less(value, 0);
  std::uint64_t magnitude = negative ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
  if (magnitude >> 53 != 0 && (magnitude & lost) != 0) magnitude = (magnitude & ~lost) | (lost + 1);
  return negative ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
}

template <std::integral To, class From>
To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::integral<From>) {
    if (std::cmp_less(value, Limits::min())) return Limits::min();
    if (std::cmp_greater(value, Limits::max())) return Limits::max();
  } else {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

template <class To, class From>
To narrow(From value) {
  if constexpr (std::integral<To>) {
    return saturate<To>(value);
  } else if constexpr (std::same_as<To, float>) {
    return static_cast<float>(value);
  } else if constexpr (std::integral<From>) {
    return To{rounded_to_odd(value)};
  } else if constexpr (std::same_as<To, BFloat16>) {
    return round_to_bf16(value);
  } else {
    return To{value};
  }
}

template <class Exact>
[[gnu::noinline]] void store_block(const Exact* values, std::int64_t count, std::byte* array, ElementType type,
                                   std::int64_t first) {
  visit_type(type, [=]<class To>(To) {
    for (std::int64_t i = 0; i < count; ++i) store(array, first + i, narrow<To>(values[i]));
  });
}

}  // namespace

void convert_elements(const std::byte* source, ElementType from, std::byte* destination, ElementType to,
                      std::int64_t begin, std::int64_t end) {
  // Through a small block of exact values, so that the loops number the sum of the types rather than their product.
  constexpr std::int64_t block = 512;
  visit_type(from, [&]<class From>(From) {
    std::array<decltype(load<From>(source, 0)), block> exact{};
    for (std::int64_t first = begin; first < end; first += block) {
      const std::int64_t count = std::min(block, end - first);
      for (std::int64_t i = 0; i < count; ++i) exact[i] = load<From>(source, first + i);
      store_block(exact.data(), count, destination, to, first);
    }
  });
}

}  // namespace ingot::tensor
