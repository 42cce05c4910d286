// Softmax, the greatest elements and cross-entropy.
#include "ops/gpu/lowering.hpp"
#include "tensor/axes.hpp"

namespace ingot::gpu {

void lower(const ops::Softmax& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  steps.launch(steps.kernel(File::softmax, "softmax_rows"), row_count(in.x.shape()),
               SoftmaxParameters{.width = in.x.shape()[-1]}, in.x, node.outputs[0]);
}

void lower(const ops::TopK& op, const ops::Node& node, Steps& steps) {
  const Tensor& x = node.inputs_of(op).x;
  const TopKParameters parameters{.count = x.shape().count(),
                                  .width = static_cast<std::int32_t>(x.shape()[-1]),
                                  .k = static_cast<std::int32_t>(node.outputs[0].shape()[-1])};
  const SizedKernel kernel = steps.kernel(File::softmax, "top_k");
  steps.launch(kernel, kernel.groups_for(parameters.count), parameters, x, node.outputs[0], node.outputs[1]);
}

void lower(const ops::CrossEntropy& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const std::int64_t classes = in.logits.shape()[-1];
  const Steps::Check check =
      steps.add_check([classes](std::int32_t label) { return ops::label_outside_classes(label, classes); });
  steps.launch(steps.kernel(File::softmax, "cross_entropy"), row_count(in.logits.shape()),
               SoftmaxParameters{.width = classes, .ignored_label = op.ignored_label, .check = check.number}, in.logits,
               in.labels, node.outputs[0], node.outputs[1], node.outputs[2], check.fault);
}

void lower(const ops::CrossEntropyGradient& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  steps.launch(steps.kernel(File::softmax, "cross_entropy_gradient"), row_count(in.logits.shape()),
               SoftmaxParameters{.width = in.logits.shape()[-1], .ignored_label = op.ignored_label}, in.logits,
               in.labels, in.normalizers, in.gradient, node.outputs[0]);
}

}  // namespace ingot::gpu
