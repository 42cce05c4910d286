// Products of batches of matrices, and attention over whole sequences.
#include "ops/gpu/lowering.hpp"

namespace ingot::gpu {
namespace {

BatchAttentionParameters parameters_of(const ops::BatchAttention& op, const Tensor& positions) {
  return {.tokens = op.tokens,
          .heads = op.heads,
          .shared_heads = op.shared_heads,
          .head_size = op.head_size,
          .window = op.window,
          .salt = op.dropout.salt,
          .drop_threshold = op.dropout.threshold,
          .kept_scale = op.dropout.scale,
          .scale = op.scale,
          .causal = op.causal ? 1 : 0,
          .is_packed = positions ? 1 : 0};
}

std::int64_t blocks_of(const ops::BatchAttention& op, std::int64_t heads) {
  return op.batch * heads * divide_up(op.tokens, SQUARE);
}

}  // namespace

void lower(const ops::Matmul& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const MatmulParameters parameters{.rows = op.rows,
                                    .depth = op.depth,
                                    .columns = op.columns,
                                    .a_transposed = op.a_transposed ? 1 : 0,
                                    .b_transposed = op.b_transposed ? 1 : 0};
  steps.launch(steps.kernel(File::batches, "multiply_batches"),
               op.batch * divide_up(op.rows, SQUARE) * divide_up(op.columns, SQUARE), parameters, in.a, in.b,
               node.outputs[0]);
}

void lower(const ops::BatchAttention& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  steps.launch(steps.kernel(File::batches, "attend_sequences"), blocks_of(op, op.heads),
               parameters_of(op, in.positions), in.queries, in.keys, in.values, in.seeds, in.positions, in.lengths,
               node.outputs[0], node.outputs[1]);
}

void lower(const ops::BatchAttentionGradient& op, const ops::Node& node, Steps& steps) {
  const auto pass = [&](bool to_keys, const Tensor& out, const Tensor& of_values) {
    const auto in = node.inputs_of(op);
    BatchAttentionParameters parameters = parameters_of(op.attention, in.positions);
    parameters.to_keys = to_keys ? 1 : 0;
    steps.launch(steps.kernel(File::batches, "attention_gradient"), blocks_of(op.attention, out.shape()[-2]),
                 parameters, in.queries, in.keys, in.values, in.log_sums, in.gradient, in.overlaps, in.seeds,
                 in.positions, in.lengths, out, of_values);
  };
  pass(/*to_keys=*/false, node.outputs[0], {});
  pass(/*to_keys=*/true, node.outputs[1], node.outputs[2]);
}

}  // namespace ingot::gpu
