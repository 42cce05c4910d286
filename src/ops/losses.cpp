#include <ingot/losses.hpp>
#include <ingot/ops.hpp>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"

namespace ingot {

Tensor cross_entropy(const Tensor& logits, const Tensor& labels, const CrossEntropyOptions& options) {
  const Shape& shape = logits.shape();
  require(shape.rank() >= 1 && shape[-1] > 0 && labels.shape() == Shape{shape.sizes().first(shape.rank() - 1)},
          "cross_entropy: the logits are {} and the labels {}, but they must be [..., classes] and [...]", logits,
          labels);
  const std::vector<Tensor> results =
      ops::dispatch_several("cross_entropy", ops::CrossEntropy{options.ignored_label}, {logits, labels},
                            {labels.shape(), labels.shape(), {labels.shape().count(), 2}});
  const Tensor& losses = results[0];
  const Tensor& counted = results[1];
  if (options.reduction == Reduction::none) return losses;
  return options.reduction == Reduction::sum ? sum(losses) : sum(losses) / sum(counted);
}

Tensor mean_squared_error(const Tensor& prediction, const Tensor& target) {
  require(prediction.shape() == target.shape(), "mean_squared_error: the prediction is {} but the target is {}",
          prediction, target);
  const Tensor difference = prediction - target;
  return mean(difference * difference);
}

}  // namespace ingot
