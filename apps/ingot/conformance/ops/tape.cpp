#include <ingot/program.hpp>
#include <ingot/tape.hpp>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/reference.hpp"

namespace ingot::conformance {
namespace {

using enum ErrorCode;

// A function that is written with these names takes Tensors or Arrays.
using reference::activate;
using reference::add;
using reference::linear;
using reference::multiply;
using reference::reshape;
using reference::sum;
using reference::transpose;

Array linear(const Array& x, const Array& weight, const Array& bias) { return add(linear(x, weight), bias); }

Array activate(const Array& gate, const Array& up, Activation activation) {
  return multiply(activate(gate, activation), up);
}

class GradientKernel : public OpFixture {
 protected:
  /// The loss weights each element of `function(operands)` at random.
  template <class Function>
  void expect_gradients(const std::vector<Shape>& shapes, const Function& function) {
    std::vector<Tensor> operands;
    operands.reserve(shapes.size());
    for (const Shape& shape : shapes)
      operands.push_back(trainable(random.reals(shape), std::to_string(operands.size())));
    const Tape tape;
    const Tensor result = function(operands);
    const Tensor weights = random.reals(result.shape());
    const Gradients gradients = tape.gradients(sum(result * weights));

    std::vector<Array> point(operands.begin(), operands.end());
    const Array exact_weights{weights};
    const auto loss = [&] { return sum(multiply(function(point), exact_weights))[0]; };
    expect_equal(gradients.size(), shapes.size());
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const Note note{fmt::format("operand {}", i)};
      expect_close(gradients.at(std::to_string(i)), central_differences(point[i], loss));
    }
  }

 private:
  /// No path through these functions and back takes more than 64 roundings, each of a partial sum of about the size of
  /// the largest gradient, or of an operand. The differences themselves are within 1e-9.
  static Expected central_differences(Array& operand, const std::function<double()>& loss) {
    constexpr double step = 0x1p-17;
    Expected expected{operand.shape};
    double largest = 1;
    for (std::int64_t i = 0; i < operand.size(); ++i) {
      const double centre = operand[i];
      operand[i] = centre + step;
      const double above = loss();
      operand[i] = centre - step;
      expected.value[i] = (above - loss()) / (2 * step);
      operand[i] = centre;
      largest = std::max(largest, std::abs(expected.value[i]));
    }
    std::ranges::fill(expected.tolerance.values, 64 * f32_unit * largest);
    return expected;
  }
};

INGOT_CHECK(GradientKernel, UndoesBroadcasting) {
  for (const std::vector<Shape>& shapes :
       {std::vector<Shape>{{2, 3}, {2, 3}}, {{2, 1, 3}, {4, 1}}, {{}, {5}}, {{0, 3}, {3}}}) {
    expect_gradients(shapes, [](const auto& x) { return add(x[0], x[1]); });
    expect_gradients(shapes, [](const auto& x) { return multiply(x[0], x[1]); });
  }
}

INGOT_FULL_CHECK(GradientKernel, SpreadsOverWhatWasSummed) {
  expect_gradients({{2, 3}}, [](const auto& x) { return sum(x[0]); });
  for (const int axis : {0, 1, 2}) expect_gradients({{2, 3, 4}}, [=](const auto& x) { return sum(x[0], axis); });
}

INGOT_CHECK(GradientKernel, FollowsReshapeAndTranspose) {
  expect_gradients({{6, 4}}, [](const auto& x) { return transpose(reshape(x[0], Shape{2, 3, 4}), 0, 2); });
}

INGOT_FULL_CHECK(GradientKernel, ReachesEachOperandOfLinear) {
  for (const Shape& input : {Shape{5}, {2, 3, 5}, {0, 5}}) {
    expect_gradients({input, {17, 5}, {17}}, [](const auto& x) { return linear(x[0], x[1], x[2]); });
  }
}

INGOT_CHECK(GradientKernel, FollowsEachActivation) {
  const auto widened = [](const auto& x) { return add(add(x, x), add(x, x)); };
  for (const Activation kind : plain_activations) {
    expect_gradients({{37}}, [&](const auto& x) { return activate(widened(x[0]), kind); });
  }
  for (const Activation kind : gated_activations) {
    expect_gradients({{37}, {37}}, [&](const auto& x) { return activate(widened(x[0]), x[1], kind); });
  }
}

INGOT_CHECK(GradientKernel, IsOneOrZeroFarAlongAnActivation) {
  const Tensor x = trainable(floats({1e30F, 70000, -70000, -1e30F}), "x");
  for (const Activation kind : plain_activations) {
    const Tape tape;
    expect_equal(tape.gradients(sum(activate(x, kind))).at("x").to_vector(), {1, 1, 0, 0});
  }
}

INGOT_FULL_CHECK(GradientKernel, AddsUpEveryUseInAResidualMlp) {
  expect_gradients({{3, 5}, {7, 5}, {7, 5}, {5, 7}, {5}}, [](const auto& x) {
    return add(x[0], linear(activate(linear(x[0], x[1]), linear(x[0], x[2]), Activation::swiglu), x[3], x[4]));
  });
}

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

INGOT_CHECK(Taping, NamesAnOpWithoutAGradient) {
  const Tensor frozen = pack(reshape(floats({2}), {1, 1}), Weights::f32);
  expect_error([&] { tape.gradients(rms_norm(x, y, 0)); }, unsupported, {"rms_norm", "no gradient", device().id()});
  expect_error([&] { tape.gradients(slice(x, 0, 0, 1)); }, unsupported, {"slice", "no gradient"});
  expect_error([&] { tape.gradients(linear(x, frozen)); }, unsupported, {"linear", "no gradient", "packed"});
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
