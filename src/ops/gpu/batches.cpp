// Products of batches of matrices, and attention over whole sequences.
#include "ops/gpu/lowering.hpp"

namespace ingot::gpu {
namespace {

BatchAttentionParameters parameters_of(const ops::BatchAttention& op) {
  return {.tokens = op.tokens,
          .heads = op.heads,
          .shared_heads = op.shared_heads,
          .head_size = op.head_size,
          .window = op.window,
          .salt = op.dropout.salt,
          .drop_threshold = op.dropout.threshold,
          .kept_scale = op.dropout.scale,
          .scale = op.scale};
}

std::int64_t blocks_of(const ops::BatchAttention& op, std::int64_t heads) {
  return op.batch * heads * divide_up(op.tokens, SQUARE);
}

}  // namespace

void lower(const ops::Matmul& op, const ops::Node& node, Steps& steps) {
  const MatmulParameters parameters{.rows = op.rows,
                                    .depth = op.depth,
                                    .columns = op.columns,
                                    .a_transposed = op.a_transposed ? 1 : 0,
                                    .b_transposed = op.b_transposed ? 1 : 0};
  steps.launch(steps.kernel(File::batches, "multiply_batches"),
               op.batch * divide_up(op.rows, SQUARE) * divide_up(op.columns, SQUARE), parameters, node.inputs[0],
               node.inputs[1], node.outputs[0]);
}

void lower(const ops::BatchAttention& op, const ops::Node& node, Steps& steps) {
  steps.launch(steps.kernel(File::batches, "attend_sequences"), blocks_of(op, op.heads), parameters_of(op),
               node.inputs[0], node.inputs[1], node.inputs[2], node.inputs[3], node.outputs[0], node.outputs[1]);
}

void lower(const ops::BatchAttentionGradient& op, const ops::Node& node, Steps& steps) {
  const auto pass = [&](bool to_keys, const Tensor& out, const Tensor& of_values) {
    BatchAttentionParameters parameters = parameters_of(op.attention);
    parameters.to_keys = to_keys ? 1 : 0;
    const std::vector<Tensor>& in = node.inputs;
    steps.launch(steps.kernel(File::batches, "attention_gradient"), blocks_of(op.attention, out.shape()[-2]),
                 parameters, in[0], in[1], in[2], in[3], in[4], in[5], in[6], out, of_values);
  };
  pass(/*to_keys=*/false, node.outputs[0], {});
  pass(/*to_keys=*/true, node.outputs[1], node.outputs[2]);
}

}  // namespace ingot::gpu
