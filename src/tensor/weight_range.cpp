#include "tensor/weight_range.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "tensor/conversion.hpp"

namespace ingot::tensor {
namespace {

/// The least size that a format cannot hold.
float overflow_of(Weights format) {
  if (format == Weights::f32) return std::numeric_limits<float>::infinity();
  if (format == Weights::bf16) return 0x1.FFp127F;  // It rounds to infinity.
  return 0x1p112F;                                  // Quantizing adds up a thousand weights, in f32.
}

/// Without their signs, floats are in the order of their bits, and every NaN comes after infinity.
template <class Bits>
std::optional<std::size_t> first_reaching(std::span<const std::byte> elements, Bits limit) {
  constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  const std::size_t count = elements.size() / sizeof(Bits);
  const auto carry_at = [=](std::size_t i) {  // Has the sign's bit if the element reaches the limit.
    Bits bits = 0;
    std::memcpy(&bits, elements.data() + i * sizeof bits, sizeof bits);
    return static_cast<Bits>((bits & (sign - 1)) + (sign - limit));
  };
  Bits carries = 0;
  for (std::size_t i = 0; i < count; ++i) carries |= carry_at(i);  // With no early exit, compilers vectorise it.
  if (carries < sign) return std::nullopt;
  std::size_t place = 0;
  while (carry_at(place) < sign) ++place;
  return place;
}

std::optional<std::size_t> first_unfit(std::span<const std::byte> elements, ElementType type, Weights format) {
  constexpr std::uint16_t f16_infinity = 0x7C00;
  const auto limit = std::bit_cast<std::uint32_t>(overflow_of(format));
  if (type == ElementType::f32) return first_reaching(elements, limit);
  if (type == ElementType::f16) return first_reaching(elements, f16_infinity);
  return first_reaching(elements, static_cast<std::uint16_t>((limit + 0xFFFFU) >> 16));
}

std::vector<std::int64_t> index_of(std::int64_t element, const Shape& shape) {
  std::vector<std::int64_t> index(shape.rank());
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    index[axis] = element % shape[axis];
    element /= shape[axis];
  }
  return index;
}

}  // namespace

std::optional<std::string> find_unfit_weight(std::span<const std::byte> elements, ElementType type, Weights format,
                                             const Shape& shape, std::int64_t first) {
  const std::optional<std::size_t> place = first_unfit(elements, type, format);
  if (!place) return std::nullopt;
  float value = 0;
  convert_elements(&elements[*place * element_bits(type) / 8], type, reinterpret_cast<std::byte*>(&value),
                   ElementType::f32, 0, 1);
  return fmt::format("{} at [{}], which is {}", value,
                     fmt::join(index_of(first + static_cast<std::int64_t>(*place), shape), ", "),
                     std::isfinite(value) ? fmt::format("too large for {}", to_string(format)) : "not finite");
}

}  // namespace ingot::tensor
