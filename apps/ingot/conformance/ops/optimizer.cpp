#include <ingot/optimizer.hpp>
#include <ingot/program.hpp>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/reference.hpp"

namespace ingot::conformance {
namespace {

struct OptimizerKernel : OpFixture {
  /// Of weights within 2 of zero, after a few steps.
  static void expect_weights(const Tensor& weights, const Array& exact) {
    Expected expected{exact, 0};
    std::ranges::fill(expected.tolerance.values, 32 * f32_unit);
    expect_close(weights, expected);
  }

  Tensor weight = random.reals({is_quick() ? 19 : 16411});
  NamedTensors weights{{"w", weight}};
  Array exact{weight};
};

INGOT_CHECK(OptimizerKernel, AdamWFollowsItsDefinitionWithClipping) {
  const AdamW optimizer{
      weights, {.learning_rate = 0.1, .beta1 = 0.8, .beta2 = 0.9, .weight_decay = 0.5, .max_gradient_norm = 2}};
  Array means{exact.shape};
  Array squares{exact.shape};
  for (int step = 1; step <= 3; ++step) {
    const Tensor gradient = random.reals(weight.shape(), step == 2 ? 0.01F : 5);
    const Array given{gradient};
    const double norm = std::sqrt(reference::sum(reference::multiply(given, given))[0]);
    const float measured = optimizer.step({{"w", gradient}}).gradient_norm.to_vector()[0];
    expect(std::abs(measured - norm) < 1e-5 * norm, "the norm is that before clipping");
    for (std::int64_t i = 0; i < exact.size(); ++i) {
      const double clipped = given[i] * std::min(1.0, 2 / (norm + 1e-6));
      means[i] = 0.8 * means[i] + 0.2 * clipped;
      squares[i] = 0.9 * squares[i] + 0.1 * clipped * clipped;
      const double root = std::sqrt(squares[i] / (1 - std::pow(0.9, step)));
      exact[i] = exact[i] * (1 - 0.1 * 0.5) - 0.1 * means[i] / (1 - std::pow(0.8, step)) / (root + 1e-8);
    }
  }
  expect_weights(weight, exact);
}

INGOT_CHECK(OptimizerKernel, SgdFollowsItsDefinition) {
  for (const double momentum : {0.0, 0.5}) {
    const Sgd optimizer{weights, {.learning_rate = 0.1, .momentum = momentum, .weight_decay = 0.25}};
    Array velocity{exact.shape};
    for (int step = 0; step < 2; ++step) {
      const Tensor gradient = random.reals(weight.shape());
      const Array given{gradient};
      optimizer.step({{"w", gradient}});
      for (std::int64_t i = 0; i < exact.size(); ++i) {
        velocity[i] = momentum * velocity[i] + given[i] + 0.25 * exact[i];
        exact[i] -= 0.1 * velocity[i];
      }
    }
  }
  expect_weights(weight, exact);
}

INGOT_CHECK(OptimizerKernel, AStepThatIsNotFiniteChangesNothing) {
  const AdamW optimizer{weights};
  expect(std::isnan(optimizer.step({{"w", weight * nan}}).gradient_norm.to_vector()[0]), "the norm shows it");
  expect_exactly(weight, exact);
  expect_equal(optimizer.state().at("steps").to_vector<std::int32_t>(), {0});
  expect_exactly(optimizer.state().at("mean.w"), Array{exact.shape});
}

struct Optimizing {
  Tensor weight = trainable(floats({8}), "w");
  NamedTensors weights{{"w", weight}};
  Gradients slope{{"w", floats({1})}};
};

INGOT_CHECK(Optimizing, AReplayedStepWarmsUpAndDecays) {
  const Sgd optimizer{weights,
                      {.learning_rate = 2, .schedule = {.warmup_steps = 2, .total_steps = 4, .final_share = 0.25}}};
  Program step{{},
               [&](std::span<const Tensor> /*inputs*/) { return std::vector{optimizer.step(slope).learning_rate}; }};
  const auto expect_rate = [&](float rate) {
    expect_close(step.run({})[0], {Array{reshape(floats({rate}), {})}, 8 * f32_unit});
  };
  for (const float rate : {1.0F, 2.0F, 2.0F, 1.25F, 0.5F, 0.5F}) expect_rate(rate);
  optimizer.set_learning_rate(1);
  expect_rate(0.25F);
  expect_close(weight, {Array{floats({0.5F})}, 64 * f32_unit});
}

INGOT_CHECK(Optimizing, AProgramReadsAWeightBeforeItsUpdateAndAfter) {
  const Sgd optimizer{weights, {.learning_rate = 1}};
  Program step{{}, [&](std::span<const Tensor> /*inputs*/) {
                 const Tensor before = linear(floats({1}), reshape(weight, {1, 1}));
                 optimizer.step(slope);
                 return std::vector{before + weight * 100};
               }};
  expect_equal(step.run({})[0].to_vector(), {708});
  expect_equal(step.run({})[0].to_vector(), {607});
}

INGOT_CHECK(Optimizing, AGradientSumAddsUntilItIsCleared) {
  const GradientSum total{weights};
  total.add(slope);
  total.add({{"w", floats({2})}});
  expect_equal(total.gradients().at("w").to_vector(), {3});
  total.clear();
  expect_equal(total.gradients().at("w").to_vector(), {0});
}

INGOT_FULL_CHECK(Optimizing, ARestoredOneGoesOnAsTheFirstWould) {
  const AdamW first{weights};
  first.step({{"w", floats({-3})}});
  const Tensor twin = floats(weight.to_vector());
  const AdamW second{NamedTensors{{"w", twin}}};
  second.restore(first.state());
  first.step(slope);
  second.step(slope);
  expect_equal(twin.to_vector(), weight.to_vector());
  expect_error([&] { second.restore(Sgd{weights}.state()); }, ErrorCode::invalid_argument, {"mean.w"});
}

INGOT_CHECK(Optimizing, RefusesWrongOptionsAndGradients) {
  using enum ErrorCode;
  expect_error([&] { AdamW{weights, {.beta1 = 1}}; }, invalid_argument, {"beta1"});
  expect_error([&] { Sgd{weights, {.learning_rate = -1}}; }, invalid_argument, {"learning_rate"});
  expect_error([&] { Sgd{weights}.step({{"v", floats({1})}}); }, invalid_argument, {"no such weight"});
  expect_error([&] { Sgd{weights}.step({{"w", floats({1, 2})}}); }, invalid_argument, {"[2]"});
}

}  // namespace
}  // namespace ingot::conformance
