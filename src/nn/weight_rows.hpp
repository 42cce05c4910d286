#pragma once

#include <functional>
#include <optional>
#include <span>

#include "io/stored_weights.hpp"

// How a stored weight becomes the rows that packing takes.
namespace ingot::nn {

using ReadRows = decltype(ops::RowSource::read);

/// As floats that must fit `format`, from `offset` on. The rows of a stack are counted through all of its matrices.
ReadRows float_rows_of(const io::StoredWeight& weight, Weights format, std::int64_t offset);

/// All of it as floats, in the shape that it is stored in.
Tensor read_whole(const io::StoredWeight& weight, Weights format, Device device);

/// If a matrix or stack stays as it is stored in a model of this format, and is no f32 or bf16.
std::optional<ops::EncodedSource> kept_form_of(const io::StoredWeight& weight, Weights format);

/// What any other is packed as.
Weights packed_as(const io::StoredWeight* weight, Weights format);

/// The rows of matrices of one height, one matrix after another.
ReadRows joined(std::vector<ReadRows> parts, std::int64_t height);
ops::EncodedSource joined(std::vector<ops::EncodedSource> parts, const Shape& shape);

}  // namespace ingot::nn
