#include <algorithm>
#include <ingot/attention.hpp>
#include <ingot/layers.hpp>
#include <ingot/program.hpp>
#include <ingot/tape.hpp>
#include <numeric>

#include "support/arrays.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::Key;

/// Within the rounding of sums of a few dozen f32 terms, relative to the largest element.
testing::AssertionResult matches(const Tensor& actual, const Tensor& reference) {
  Expected expected{Array{reference}, 1};
  std::ranges::fill(expected.tolerance.values, 64 * f32_unit * std::ranges::max(expected.tolerance.values));
  return is_close(actual, expected);
}

/// The rows of a matrix, packed or not.
Tensor rows_of(const Tensor& matrix) {
  std::vector<std::int32_t> ids(matrix.shape()[0]);
  std::iota(ids.begin(), ids.end(), 0);
  return embedding(matrix, indices(ids));
}

// mlp.safetensors is written by tests/reference/mlp_gradients.py.
class MlpWith : public testing::TestWithParam<std::pair<std::string, Activation>> {
 protected:
  static Mlp make(const ParameterOptions& options) {
    const auto parameters = Parameters::open(data_path("mlp.safetensors"), Device::cpu(), options);
    return {parameters.scope("mlp"), {.in = 7, .hidden = 19, .out = 5, .activation = GetParam().second}};
  }

  Tensor expected(const std::string& name) const { return reference.at(GetParam().first + '.' + name); }

  NamedTensors reference = load_tensors(data_path("mlp.safetensors"));
  Tensor x = reference.at("x");
};

TEST_P(MlpWith, GivesPyTorchsOutputFrozenOrNot) {
  EXPECT_TRUE(matches(make({})(x), expected("y")));
  EXPECT_TRUE(matches(make({.frozen = Weights::f32})(x), expected("y")));
}

TEST_P(MlpWith, GivesPyTorchsGradientsUnderTheCheckpointsNames) {
  const Mlp mlp = make({});
  const Tape tape;
  const Tensor y = mlp(x);
  const Gradients gradients = tape.gradients(sum(y * y));
  EXPECT_EQ(gradients.size(), is_gated(GetParam().second) ? 6U : 4U);
  for (const auto& [name, gradient] : gradients) EXPECT_TRUE(matches(gradient, expected(name))) << name;
}

TEST_P(MlpWith, GivesTheSameGradientInAProgram) {
  const Mlp mlp = make({});
  Program step{{{x.shape()}}, [&](std::span<const Tensor> inputs) {
                 const Tape tape;
                 const Tensor y = mlp(inputs[0]);
                 return std::vector{tape.gradients(sum(y * y)).at("mlp.up_proj.weight")};
               }};
  EXPECT_TRUE(matches(step.run({x})[0], expected("mlp.up_proj.weight")));
}

INSTANTIATE_TEST_SUITE_P(Each, MlpWith,
                         testing::Values(std::pair{"gelu", Activation::gelu},
                                         std::pair{"gelu_tanh", Activation::gelu_tanh},
                                         std::pair{"geglu", Activation::geglu},
                                         std::pair{"geglu_tanh", Activation::geglu_tanh},
                                         std::pair{"swiglu", Activation::swiglu}),
                         [](const auto& test) { return test.param.first; });

TEST(Parameters, NewValuesDependOnTheSeedAndTheNameAlone) {
  const auto values = [](std::uint64_t seed, const char* name, bool after_another) {
    const Parameters parameters{Device::cpu(), {.seed = seed}};
    if (after_another) parameters.tensor("other", {5}, {.deviation = 1});
    return parameters.tensor(name, {9}, {.deviation = 1}).to_vector();
  };
  EXPECT_EQ(values(1, "ab", false), values(1, "ab", true));
  EXPECT_NE(values(1, "ab", false), values(2, "ab", false));
  EXPECT_NE(values(1, "ab", false), values(1, "ba", false));
}

TEST(Parameters, NewValuesHaveTheMeanAndDeviationAskedFor) {
  const Array values{Parameters{}.tensor("x", {40'000}, {.mean = 3, .deviation = 2})};
  const double mean = std::reduce(values.values.begin(), values.values.end()) / 40'000;
  const double square =
      std::inner_product(values.values.begin(), values.values.end(), values.values.begin(), 0.0) / 40'000;
  EXPECT_NEAR(mean, 3, 0.04);  // Four standard errors.
  EXPECT_NEAR(std::sqrt(square - mean * mean), 2, 0.02);
}

TEST(Parameters, AMatrixPackedInSeveralRunsKeepsEveryRow) {
  const MatrixOptions random{.initial = Initial{.deviation = 1}};
  const Tensor plain = Parameters{}.matrix("w", 2100, 513, random);
  const TemporaryFolder folder;
  save_tensors(folder / "w", {{"w", plain}});
  const ParameterOptions frozen{.frozen = Weights::f32};
  for (const Parameters& source :
       {Parameters{Device::cpu(), frozen}, Parameters::open(folder / "w", Device::cpu(), frozen)}) {
    EXPECT_EQ(rows_of(source.matrix("w", 2100, 513, random)).to_vector(), plain.to_vector());
  }
}

TEST(Parameters, ATrainableTransposedMatrixKeepsItsStoredLayout) {
  const LinearOptions options{.in = 3, .out = 5, .transposed = true};
  const Parameters trained;
  const Parameters frozen{Device::cpu(), {.frozen = Weights::f32}};
  const Tensor x = RandomTensors{}.reals({2, 3});
  EXPECT_TRUE(matches(Linear{trained, options}(x), Linear{frozen, options}(x)));
  EXPECT_EQ(trained.tensors().at("weight").shape(), (Shape{3, 5}));
}

TEST(Parameters, ANameGivesTheSameTensorEachTime) {
  const Parameters parameters;
  parameters.scope("a").scope(1).tensor("x", {1}).write(std::array{7.0F});
  parameters.tensor("ab", {1});
  EXPECT_THAT(parameters.tensor("a.1.x", {1}).to_vector(), ElementsAre(7));
  EXPECT_THAT(parameters.scope("a").tensors(), ElementsAre(Key("a.1.x")));
  EXPECT_THAT([&] { parameters.tensor("a.1.x", {2}); }, fails(ErrorCode::invalid_argument, "a.1.x", "[1]", "[2]"));
}

TEST(Parameters, ACheckpointSaysWhatItLacksAndWhatWasNotUsed) {
  const Parameters up = Parameters::open(data_path("mlp.safetensors")).scope("mlp.up_proj");
  EXPECT_THAT([&] { up.tensor("scale", {1}); }, fails(ErrorCode::bad_file, "mlp.up_proj.scale"));
  EXPECT_THAT([&] { up.tensor("bias", {20}); }, fails(ErrorCode::bad_file, "mlp.up_proj.bias", "[19]", "[20]"));
  up.tensor("bias", {19});
  EXPECT_THAT(up.unused(), ElementsAre("mlp.up_proj.weight"));
  up.skip("weight");
  EXPECT_THAT(up.unused(), ElementsAre());
}

TEST(Attention, ImpossibleHeadsAreRefused) {
  EXPECT_THAT([] { SelfAttention(Parameters{}, {.width = 8, .heads = 4, .kv_heads = 3}); },
              fails(ErrorCode::invalid_argument, "4 query heads", "3 key"));
  EXPECT_THAT([] { Rope({.head_size = 7}); }, fails(ErrorCode::invalid_argument, "even"));
}

}  // namespace
}  // namespace ingot::test
