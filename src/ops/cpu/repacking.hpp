#pragma once

#include <cstddef>
#include <cstdint>

#include "tensor/formats/encoded_rows.hpp"

// Between the rows of a quantized matrix and its panels, on the calling thread. No bit changes.
namespace ingot::cpu {

/// Writes whole panels.
void place_in_panels(const quantized::EncodedRows& rows, std::byte* panels);

quantized::EncodedRows take_from_panels(const quantized::Layout& layout, const std::byte* panels, std::int64_t rows);

}  // namespace ingot::cpu
