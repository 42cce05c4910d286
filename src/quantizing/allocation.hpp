#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "quantizing/working_model.hpp"

namespace ingot::quantizing {

/// With the fewest bits for each.
std::int64_t least_bytes(std::span<const Matrix> matrices);

/// Sets the matrices' codes to those with the least loss within so many bytes. By default they take no more than they
/// do now, and a generated token reads hardly more of them.
void allocate_bits(std::span<Matrix> matrices, std::optional<std::int64_t> bytes);

}  // namespace ingot::quantizing
