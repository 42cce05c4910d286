#include <ingot/program.hpp>
#include <ingot/tape.hpp>

#include "conformance/ops/fixture.hpp"

namespace ingot::conformance {
namespace {

using enum ErrorCode;

class Taping {
 protected:
  Tensor x = trainable(floats({3}), "x");
  Tensor y = trainable(floats({5}), "y");
  Tape tape;
};

INGOT_CHECK(Taping, ReportsOnlyTheTrainableTensorsThatTheLossDependsOn) {
  const Tensor unused = x * y;
  const Gradients gradients = tape.gradients(x * floats({2}));
  expect_equal(gradients.size(), 1);
  expect(gradients.contains("x"), "x has a gradient");
}

INGOT_CHECK(Taping, GivesEachNameAGradientOfItsOwn) {
  const Gradients gradients = tape.gradients(x + y);
  gradients.at("x").write(std::array{0.0F});
  expect_equal(gradients.at("y").to_vector(), {1});
}

INGOT_CHECK(Taping, AnswersForSeveralLosses) {
  const Tensor product = x * y;
  expect_equal(tape.gradients(product).at("x").to_vector(), {5});
  expect_equal(tape.gradients(product * x).at("x").to_vector(), {30});
}

INGOT_CHECK(Taping, TakesWhatWasComputedDuringAPauseAsConstant) {
  Tensor square;
  {
    const Tape::Pause pause;
    square = x * x;
  }
  expect_equal(tape.gradients(square * x).at("x").to_vector(), {9});
}

INGOT_CHECK(Taping, LeavesOpsToANewerTapeAndToOtherThreads) {
  Tensor elsewhere;
  on_threads(1, [&](int /*thread*/) { elsewhere = x * x; });
  const Tape newer;
  const Tensor later = x * x;
  expect_equal(newer.gradients(later).at("x").to_vector(), {6});
  expect_error([&] { tape.gradients(later); }, invalid_argument, {"not computed from a trainable"});
  expect_error([&] { tape.gradients(elsewhere); }, invalid_argument, {"not computed from a trainable"});
}

INGOT_CHECK(Taping, FollowsATensorToTheCpuAndBack) {
  const Tensor there = x.to(Device::cpu());
  const Gradients gradients = tape.gradients(x * y + (there * there).to(device()));
  expect_equal(gradients.at("x").to_vector(), {11});  // y + 2 x
  expect(gradients.at("x").device() == device(), "a gradient is on the device of its tensor");
}

INGOT_CHECK(Taping, NamesAnOpWithoutAGradient) {
  const Tensor head = reshape(x, {1, 1, 1});
  const Tensor cached = attention(head, head, head, indices({0}), KvCache{{1, 1, 1, ElementType::f32}});
  expect_error([&] { tape.gradients(cached); }, unsupported, {"attention", "no gradient", "KvCache", device().id()});
}

INGOT_CHECK(Taping, RefusesALossOfSeveralElements) {
  expect_error([&] { tape.gradients(x * floats({1, 2})); }, invalid_argument, {"gradients", "[2]"});
}

INGOT_CHECK(Taping, WorksInsideAProgram) {
  Program program{{{{1, 1}}}, [&](std::span<const Tensor> inputs) {
                    const Tape inner;
                    const Tensor output = linear(inputs[0], reshape(x, {1, 1})) + inputs[0];
                    return std::vector{inner.gradients(output * output).at("x")};
                  }};
  // The derivative of (a x + a)² is 2 a² (x + 1).
  expect_equal(program.run({reshape(floats({2}), {1, 1})})[0].to_vector(), {32});
  x.write(std::array{4.0F});
  expect_equal(program.run({reshape(floats({3}), {1, 1})})[0].to_vector(), {90});
}

}  // namespace
}  // namespace ingot::conformance
