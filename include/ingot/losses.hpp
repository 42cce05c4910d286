#pragma once

#include <cstdint>
#include <ingot/tensor.hpp>

// Losses are ops like those of ops.hpp.
namespace ingot {

/// What becomes of the losses of the single items. Later releases may add more.
enum class Reduction { mean, sum, none };

struct CrossEntropyOptions {
  /// An item with this label has a loss of 0, and no part in the mean. The mean of no items is NaN.
  std::int32_t ignored_label = -100;
  Reduction reduction = Reduction::mean;
};

/// -log(softmax(logits)[label]), for logits [..., classes] and i32 labels [...]. The probabilities are not stored.
/// A label out of range is a failure of the stream.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels, const CrossEntropyOptions& options = {});

/// The mean of (prediction - target)², over two tensors of one shape.
Tensor mean_squared_error(const Tensor& prediction, const Tensor& target);

}  // namespace ingot
