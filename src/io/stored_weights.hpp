#pragma once

#include <map>
#include <optional>
#include <string>

#include "io/checkpoint.hpp"
#include "ops/quantized_matrix.hpp"

namespace ingot::io {

/// A tensor of a model, however its file holds it.
struct StoredWeight {
  /// Of one that is quantized it has no type, and only tells the name, the shape, the file and the size.
  StoredTensor tensor;
  std::optional<ops::EncodedSource> encoded{};
  /// Whether a matrix is [out, in] even in a family whose checkpoints have it transposed.
  bool rows_are_outputs = false;
  bool is_optional = false;       ///< A model that has no place for it is the same without it.
  std::uint64_t other_bytes = 0;  ///< Of the tensors beside it, such as its scales.

  std::uint64_t bytes() const { return tensor.bytes + other_bytes; }
};

/// Under the names of Hugging Face's checkpoints.
using StoredWeights = std::map<std::string, StoredWeight, std::less<>>;

/// The tensors as they are.
StoredWeights plain_weights(Checkpoint checkpoint);

/// `described` gives the name and the place in a file. Reading throws Error (bad_file) at a weight that is not finite.
StoredWeight quantized_weight(StoredTensor described, ops::EncodedSource source);

/// A matrix or stack of f16, which stays so.
StoredWeight held_as_f16(const StoredTensor& matrix);

}  // namespace ingot::io
