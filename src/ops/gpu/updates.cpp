// The ops that gather gradients and change weights.
#include "ops/gpu/lowering.hpp"

namespace ingot::gpu {

void lower(const ops::Zeros& /*op*/, const ops::Node& node, Steps& steps) { steps.clear(node.outputs[0]); }

void lower(const ops::AddRuns& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const RunParameters runs{
      .count = in.part.shape().count(), .length = op.length, .stride = op.stride, .offset = op.offset};
  const SizedKernel kernel = steps.kernel(File::updates, "add_runs");
  steps.launch(kernel, kernel.groups_for(runs.count), runs, in.part, node.outputs[0]);
}

void lower(const ops::AddRows& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const Tensor& table = node.outputs[0];
  const std::int64_t count = in.ids.shape().count();
  if (count == 0) return;
  const SizedKernel kernel = steps.kernel(File::updates, "add_rows");
  const std::int64_t strips = kernel.groups_for(table.shape()[1]);
  const AddRowsParameters parameters{.count = count,
                                     .height = table.shape()[0],
                                     .width = table.shape()[1],
                                     .owners = static_cast<std::int32_t>(parts_for(node.device(), strips, count)),
                                     .skipped = op.skipped};
  steps.launch(kernel, strips * parameters.owners, parameters, in.rows, in.ids, table);
}

void lower(const ops::Squares& /*op*/, const ops::Node& node, Steps& steps) {
  std::int64_t offset = 0;
  for (const Tensor& x : node.inputs) {
    const RunParameters runs{.count = x.shape().count(), .length = ops::Squares::run, .offset = offset};
    const std::int64_t groups = divide_up(runs.count, runs.length);
    steps.launch(steps.kernel(File::updates, "sum_squares"), groups, runs, x, node.outputs[0]);
    offset += groups;
  }
}

void lower(const ops::Update& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  const UpdateParameters parameters{.count = in.gradient.shape().count(),
                                    .averages = static_cast<std::int32_t>(node.outputs.size() - 1),
                                    .weight_decay = op.weight_decay,
                                    .mean_keeps = op.mean_keeps,
                                    .mean_takes = op.mean_takes,
                                    .square_keeps = op.square_keeps,
                                    .square_takes = op.square_takes,
                                    .epsilon = op.epsilon};
  const auto changed = [&](std::size_t i) { return i < node.outputs.size() ? node.outputs[i] : Tensor{}; };
  const SizedKernel kernel = steps.kernel(File::updates, "update");
  steps.launch(kernel, kernel.groups_for(parameters.count), parameters, in.gradient, in.controls, changed(0),
               changed(1), changed(2));
}

}  // namespace ingot::gpu
