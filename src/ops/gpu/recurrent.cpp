#include "ops/gpu/lowering.hpp"

namespace ingot::gpu {
namespace {

/// The node's inputs end with the states, and are the kernel's first buffers.
template <class... Operands>
void launch_recurrence(std::string_view name, RecurrentParameters parameters, const ops::Node& node, Steps& steps,
                       const Operands&... inputs) {
  const Tensor& out = node.outputs[0];
  const std::int64_t slots = node.inputs.back().shape()[0];
  const Steps::Check check =
      steps.add_check([slots](std::int32_t slot) { return ops::slot_outside_states(slot, slots); });
  parameters.tokens = out.shape()[0];
  parameters.columns = out.shape()[-1];
  parameters.slots = slots;
  parameters.check = check.number;
  const SizedKernel kernel = steps.kernel(File::recurrent, name);
  steps.launch(kernel, kernel.groups_for(out.shape().count()), parameters, inputs..., out, check.fault);
}

}  // namespace

void lower(const ops::Convolution& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  launch_recurrence("convolve", {.depth = in.weight.shape()[1]}, node, steps, in.x, in.weight, in.sources, in.targets,
                    in.states);
}

void lower(const ops::DeltaRule& op, const ops::Node& node, Steps& steps) {
  const auto in = node.inputs_of(op);
  launch_recurrence("apply_delta_rule",
                    {.heads = in.values.shape()[1],
                     .sharing = in.values.shape()[1] / in.keys.shape()[1],
                     .depth = in.keys.shape()[2]},
                    node, steps, in.queries, in.keys, in.values, in.decays, in.rates, in.sources, in.targets,
                    in.states);
}

}  // namespace ingot::gpu
