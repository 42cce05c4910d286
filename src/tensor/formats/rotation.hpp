#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tensor/formats/layout.hpp"

// Ingot's own formats. README.md has the reasons.
//
// Each group of 64 weights of a row is `mean + spread * H(scale * level)`. The mean and the spread belong to the
// column, H is the Hadamard matrix of ones and minus ones, the scale belongs to the group, and the levels are small
// integers. So a product transforms its input once, and then multiplies the levels as they are.
namespace ingot::quantized {

/// A strand is the 16 columns of a group that have one of these places in each run of 8: 0 and 1, 2 and 3, 4 and 5, or
/// 6 and 7. The levels of a strand, of weights or of a rounded input, are a vector no longer than this, so the dot
/// product of two fits 16 bits.
inline constexpr int longest_strand = 181;
inline constexpr int strands = 4;
inline constexpr int strand_period = 8;

/// Multiplies by H.
void hadamard(std::span<float, group_size> values);

/// The Columns that suit a sample of a matrix's rows, [count, depth]. `input_squares` are the mean squares of the
/// inputs, in any unit, or empty if those are not known.
std::vector<Column> fit_columns(std::span<const float> sample, std::int64_t depth,
                                std::span<const float> input_squares = {});

}  // namespace ingot::quantized
