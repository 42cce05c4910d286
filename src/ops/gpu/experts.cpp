// Products over a stack of experts, whose pairs of a token and an expert are first sorted by expert.
#include "ops/gpu/experts.hpp"

#include "ops/experts.hpp"
#include "ops/gpu/quantized_layout.hpp"

namespace ingot::gpu {
namespace {

/// Returns the parameters that all the kernels share.
ExpertParameters sort_pairs(const ops::Node& node, std::int64_t first_expert, ElementType type, Steps& steps) {
  const Tensor& ids = ops::ids_of(node);
  const ExpertParameters parameters{.pairs = ids.shape().count(),
                                    .experts = ops::expert_count(node),
                                    .first_expert = first_expert,
                                    .chosen = ids.shape()[1]};
  const SizedKernel kernel = steps.kernel(File::experts, "sort_pairs", type);
  steps.launch(kernel, kernel.groups_for(parameters.experts + 1), parameters, ids, node.outputs[1]);
  return parameters;
}

}  // namespace

void add_expert_workspace(ops::Node& node) {
  const std::int64_t pairs = ops::ids_of(node).shape().count();
  const bool mixes = node.is<ops::ExpertProduct>() && node.inputs_of<ops::ExpertProduct>().shares;
  const Shape results{mixes ? pairs : 0, node.outputs[0].shape()[-1]};
  node.outputs.push_back(tensor::placeholder({pairs + ops::expert_count(node) + 2}, ElementType::i32, node.device()));
  node.outputs.push_back(tensor::placeholder(results, ElementType::f32, node.device()));
}

ExpertSteps::ExpertSteps(const ops::Node& node, Steps& steps) : node_{&node}, steps_{&steps} {
  const auto& op = std::get<ops::ExpertProduct>(node.op);
  const auto in = node.inputs_of(op);
  const Tensor& out = node.outputs[0];
  parameters = sort_pairs(node, op.first_expert, stored_type(in.stack), steps);
  parameters.a_sharing = ops::pairs_per_row(in.x, in.ids);
  parameters.depth = in.x.shape()[-1];
  parameters.columns = out.shape()[-1];
  parameters.matrix_stride = matrix_stride(in.stack);
  parameters.row_stride = op.transposed ? 1 : in.stack.shape()[2];
  parameters.depth_stride = op.transposed ? in.stack.shape()[2] : 1;
  parameters.layout = layout_of(in.stack);
  parameters.has_bias = in.bias ? 1 : 0;
  parameters.activation = number_of(op.activation);
}

std::int64_t ExpertSteps::blocks() const {
  return divide_up(parameters.columns, parameters.activation != ACTIVATION_NONE ? PANEL_ROWS / 2 : PANEL_ROWS);
}

void ExpertSteps::mix() const {
  const auto in = node_->inputs_of<ops::ExpertProduct>();
  if (!in.shares) return;
  const Tensor& out = node_->outputs[0];
  const SizedKernel kernel = steps_->kernel(File::experts, "mix_experts", stored_type(in.stack));
  steps_->launch(kernel, kernel.groups_for(out.shape().count()), parameters, destination(), in.shares, out);
}

void lower(const ops::ExpertProduct& op, const ops::Node& node, Steps& steps) {
  if (node.outputs[0].shape().count() == 0) return;
  const auto in = node.inputs_of(op);
  const ExpertSteps experts{node, steps};
  steps.launch(steps.kernel(File::experts, "multiply_experts", stored_type(in.stack)),
               experts.blocks() * experts.parameters.pairs, experts.parameters, in.x, in.ids, experts.sorted(),
               in.stack, in.bias, experts.destination());
  experts.mix();
}

void lower(const ops::ExpertOuterProduct& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const Tensor& out = node.outputs[0];
  ExpertParameters parameters = sort_pairs(node, 0, ElementType::f32, steps);
  parameters.a_sharing = ops::pairs_per_row(in.a, in.ids);
  parameters.b_sharing = ops::pairs_per_row(in.b, in.ids);
  parameters.depth = out.shape()[2];
  parameters.columns = out.shape()[1];
  const SizedKernel kernel = steps.kernel(File::experts, "sum_outer_products");
  steps.launch(kernel, kernel.groups_for(out.shape().count()), parameters, in.a, in.b, node.outputs[1], out);
}

}  // namespace ingot::gpu
