// Lookups, norms, activations, dropout and RoPE.
#include "ops/gpu/lowering.hpp"
#include "ops/gpu/quantized_layout.hpp"
#include "tensor/axes.hpp"
#include "tensor/state.hpp"

namespace ingot::gpu {

void lower(const ops::Pack& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  steps.copy(node.outputs[0], storage_size(in.rows.type(), op.first_row * in.rows.shape()[1]), in.rows);
}

void lower(const ops::Embedding& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const std::int64_t rows = row_count(in.table.shape());
  const Steps::Check check = steps.add_check([rows](std::int32_t id) { return ops::id_outside_table(id, rows); });
  const EmbeddingParameters parameters{.rows = rows,
                                       .width = in.table.shape()[-1],
                                       .layout = layout_of(in.table),
                                       .matrix_rows = std::max<std::int64_t>(in.table.shape()[-2], 1),
                                       .matrix_stride = matrix_stride(in.table),
                                       .check = check.number};
  const bool is_quantized = tensor::layout_of(in.table).has_value();
  const SizedKernel kernel = is_quantized ? steps.kernel(File::quantized_weights, "embed_quantized", scale_type)
                                          : steps.kernel(File::weights, "embed", in.table.type());
  const std::int64_t row_threads = is_quantized ? divide_up(parameters.width, GROUP_WEIGHTS) : parameters.width;
  steps.launch(kernel, in.ids.shape().count() * kernel.groups_for(row_threads), parameters, in.table, in.ids,
               node.outputs[0], check.fault);
}

void lower(const ops::Norm& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const NormParameters parameters{
      .width = in.x.shape()[-1], .epsilon = op.epsilon, .centred = op.centred ? 1 : 0, .has_bias = in.bias ? 1 : 0};
  steps.launch(steps.kernel(File::rows, "normalize_rows"), row_count(in.x.shape()), parameters, in.x, in.weight,
               in.bias, node.outputs[0]);
}

void lower(const ops::NormGradient& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const Shape& shape = in.x.shape();
  const NormParameters parameters{.width = shape[-1], .epsilon = op.norm.epsilon, .centred = op.norm.centred ? 1 : 0};
  steps.launch(steps.kernel(File::rows, "norm_gradient"), row_count(shape), parameters, in.x, in.weight, in.gradient,
               node.outputs[0], node.outputs[1]);
}

void lower(const ops::Dropout& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const std::int64_t count = in.x.shape().count();
  const DropoutParameters parameters{.count = count,
                                     .length = count / in.seeds.shape().count(),
                                     .threshold = op.threshold,
                                     .salt = op.salt,
                                     .scale = op.scale};
  const SizedKernel kernel = steps.kernel(File::arithmetic, "drop_elements");
  steps.launch(kernel, kernel.groups_for(count), parameters, in.x, in.seeds, node.outputs[0]);
}

void lower(const ops::Function& op, const ops::Node& node, Steps& steps) {
  static_assert(static_cast<int>(ops::Function::Kind::clamp) == FUNCTION_CLAMP);
  const FunctionParameters parameters{
      .count = node.outputs[0].shape().count(), .kind = static_cast<int>(op.kind), .low = op.low, .high = op.high};
  const SizedKernel kernel = steps.kernel(File::arithmetic, "apply_function");
  steps.launch(kernel, kernel.groups_for(parameters.count), parameters, node.inputs_of(op).x, node.outputs[0]);
}

void lower(const ops::Activate& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const ActivateParameters parameters{.count = node.outputs[0].shape().count(),
                                      .activation = number_of(op.activation),
                                      .slope = op.slope ? 1 : 0,
                                      .has_factor = in.factor ? 1 : 0};
  const SizedKernel kernel = steps.kernel(File::arithmetic, "activate");
  steps.launch(kernel, kernel.groups_for(parameters.count), parameters, in.x, in.factor, node.outputs[0]);
}

void lower(const ops::RopeRotations& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const Shape& shape = node.outputs[0].shape();
  const SizedKernel kernel = steps.kernel(File::rows, "rope_rotations");
  steps.launch(kernel, kernel.groups_for(shape.count() / 2), RopeParameters{.tokens = shape[0], .pairs = shape[2]},
               in.positions, in.frequencies, node.outputs[0]);
}

void lower(const ops::Rope& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const Shape& shape = node.outputs[0].shape();
  const RopeParameters parameters{
      .tokens = shape[0], .heads = shape[1], .pairs = in.rotations.shape()[2], .head_size = shape[2]};
  const SizedKernel kernel = steps.kernel(File::rows, "rope");
  steps.launch(kernel, kernel.groups_for(shape[0] * shape[1] * parameters.pairs), parameters, in.x, in.rotations,
               node.outputs[0]);
}

}  // namespace ingot::gpu
