// Softmax and cross-entropy.
#include "ops/gpu/lowering.hpp"
#include "tensor/axes.hpp"

namespace ingot::gpu {

void lower(const ops::Softmax& /*op*/, const ops::Node& node, Steps& steps) {
  const Tensor& x = node.inputs[0];
  steps.launch(steps.kernel(File::softmax, "softmax_rows"), row_count(x.shape()),
               SoftmaxParameters{.width = x.shape()[-1]}, x, node.outputs[0]);
}

void lower(const ops::CrossEntropy& op, const ops::Node& node, Steps& steps) {
  const Tensor& logits = node.inputs[0];
  const std::int64_t classes = logits.shape()[-1];
  const Steps::Check check =
      steps.add_check([classes](std::int32_t label) { return ops::label_outside_classes(label, classes); });
  steps.launch(steps.kernel(File::softmax, "cross_entropy"), row_count(logits.shape()),
               SoftmaxParameters{.width = classes, .ignored_label = op.ignored_label, .check = check.number}, logits,
               node.inputs[1], node.outputs[0], node.outputs[1], node.outputs[2], check.fault);
}

void lower(const ops::CrossEntropyGradient& op, const ops::Node& node, Steps& steps) {
  const Tensor& logits = node.inputs[0];
  steps.launch(steps.kernel(File::softmax, "cross_entropy_gradient"), row_count(logits.shape()),
               SoftmaxParameters{.width = logits.shape()[-1], .ignored_label = op.ignored_label}, logits,
               node.inputs[1], node.inputs[2], node.inputs[3], node.outputs[0]);
}

}  // namespace ingot::gpu
