#pragma once

#include <cstddef>
#include <cstdint>
#include <ingot/tensor.hpp>
#include <optional>
#include <span>
#include <string>

// Which values a format of weights can hold.
namespace ingot::tensor {

/// Describes the first of some elements on the host that is not finite, or would not be in `format`, as in "nan at
/// [2, 5], which is not finite". They are f32, f16 or bf16, and start at element `first` of a tensor of this shape.
std::optional<std::string> find_unfit_weight(std::span<const std::byte> elements, ElementType type, Weights format,
                                             const Shape& shape, std::int64_t first);

}  // namespace ingot::tensor
