#include <algorithm>
#include <ingot/program.hpp>
#include <ingot/tape.hpp>
#include <utility>

#include "base/fail.hpp"
#include "ops/dispatch.hpp"
#include "ops/fusion.hpp"
#include "ops/plan.hpp"

namespace ingot {

struct Program::State {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  ops::Plan plan;
};

Program::Program(const std::vector<TensorSpec>& inputs, const Body& body, Device device) {
  std::vector<Tensor> slots;
  slots.reserve(inputs.size());
  for (const TensorSpec& input : inputs) slots.push_back(Tensor::empty(input.shape, input.type, device));

  const Tape::Pause outer_tapes;  // What they would see here has no values.
  ops::Recording recording{device};
  std::vector<Tensor> outputs = body(slots);
  for (Tensor& output : outputs) {
    recording.require_known(output);
    // An output may be passed to the next run, which must not overwrite it while it fills the slots.
    const auto shares_memory = [&](const Tensor& slot) {
      return &tensor::storage_of(slot) == &tensor::storage_of(output);
    };
    if (std::ranges::any_of(slots, shares_memory)) output = ops::duplicate(output);
  }
  ops::Plan plan{ops::fuse(recording.take_nodes(), outputs), outputs, device};
  plan.prepare_replays();
  state_ = std::make_unique<State>(State{std::move(slots), std::move(outputs), std::move(plan)});
}

Program::~Program() = default;
Program::Program(Program&& other) noexcept = default;
Program& Program::operator=(Program&& other) noexcept = default;

std::span<const Tensor> Program::run(std::span<const Tensor> inputs) {
  require(!tensor::host_access_refused(), "Program: one cannot run while another is being recorded");
  const std::vector<Tensor>& slots = state_->inputs;
  require(inputs.size() == slots.size(), "Program: it takes {} inputs, not {}", slots.size(), inputs.size());
  for (std::size_t i = 0; i < slots.size(); ++i) {
    require(inputs[i] && inputs[i].shape() == slots[i].shape() && inputs[i].type() == slots[i].type(),
            "Program: input {} was recorded as {} but is {}", i, slots[i], inputs[i]);
    if (inputs[i].device() != slots[i].device()) {
      fail(ErrorCode::invalid_argument, "Program: it is for {}, but input {} is on {}; copy it with Tensor::to",
           slots[i].device().id(), i, inputs[i].device().id());
    }
  }
  if (tensor::DryRun::active()) return state_->outputs;

  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (&tensor::storage_of(inputs[i]) == &tensor::storage_of(slots[i])) continue;
    Stream::current(slots[i].device()).copy(slots[i].buffer(), inputs[i].buffer());
  }
  state_->plan.run();
  return state_->outputs;
}

}  // namespace ingot
