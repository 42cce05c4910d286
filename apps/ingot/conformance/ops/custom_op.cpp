#include <ingot/custom_op.hpp>
#include <ingot/program.hpp>
#include <ingot/tape.hpp>

#include "conformance/ops/fixture.hpp"

namespace ingot::conformance {
namespace {

/// Swaps two tensors by way of its scratch memory, and saves the first. So that the saved one shows, the gradient of
/// the first is multiplied by it.
CustomOp swapping_op(const Shape& shape) {
  const auto launch = [](const OpLaunch& call) {
    call.stream.copy(call.scratch, call.inputs[0]);
    call.stream.copy(call.outputs[0], call.inputs[1]);
    call.stream.copy(call.outputs[1], call.scratch);
    call.stream.copy(call.saved[0], call.scratch);
  };
  const auto gradient = [](const OpGradient& pass) {
    return std::vector{pass.output_gradients[1] * pass.saved[0], pass.output_gradients[0]};
  };
  return {"swap", {{shape}, {shape}}, {{shape}}, shape.count() * sizeof(float), launch, gradient};
}

struct CustomOps {
  Tensor a = trainable(floats({2, 3}), "a");
  Tensor b = trainable(floats({5, 7}), "b");
  CustomOp op = swapping_op(a.shape());
};

INGOT_CHECK(CustomOps, RunAtOnceAndPassGradients) {
  const Tape tape;
  const std::vector<Tensor> swapped = run_op(op, {a, b});
  expect_equal(swapped[0].to_vector(), {5, 7});
  const Gradients gradients = tape.gradients(sum(swapped[1] * 10));
  expect_equal(gradients.at("a").to_vector(), {20, 30});
  expect_equal(gradients.at("b").to_vector(), {0, 0});
}

INGOT_CHECK(CustomOps, AreRecordedAmongOtherOps) {
  Program program{{{{2}}}, [&](std::span<const Tensor> inputs) {
                    const Tape tape;
                    const std::vector<Tensor> swapped = run_op(op, {a + inputs[0], b});
                    return std::vector{tape.gradients(sum(swapped[0] * swapped[1])).at("a")};
                  }};
  expect_equal(program.run({floats({0, 0})})[0].to_vector(), {10, 21});
  expect_equal(program.run({floats({1, 2})})[0].to_vector(), {15, 35});
}

INGOT_CHECK(CustomOps, AreNamedWhenTheirGradientIsMissingOrWrong) {
  const Tape tape;
  op.gradient = [](const OpGradient& pass) { return std::vector{sum(pass.saved[0]), Tensor{}}; };
  expect_error([&] { tape.gradients(sum(run_op(op, {a, b})[0])); }, ErrorCode::invalid_argument, {"swap", "input 0"});
  op.gradient = nullptr;
  expect_error([&] { tape.gradients(sum(run_op(op, {a, b})[0])); }, ErrorCode::unsupported, {"swap", "no gradient"});
}

}  // namespace
}  // namespace ingot::conformance
