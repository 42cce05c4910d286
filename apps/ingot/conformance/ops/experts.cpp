// Choosing experts and multiplying by them. A product of one expert, which linear.cpp and quantized.cpp hold to their
// definitions, is the reference for a packed stack.
#include <ingot/experts.hpp>
#include <numeric>

#include "conformance/ops/gradient_fixture.hpp"
#include "conformance/ops/quantized_matrix.hpp"

namespace ingot::conformance::reference {
namespace {

using Ids = std::vector<std::int32_t>;

Array expert_linear(const Array& x, const Tensor& ids, const Array& stack, const Array& bias) {
  const Ids experts = ids.to_vector<std::int32_t>();
  const std::int64_t in = stack.shape[2];
  const std::int64_t out = stack.shape[1];
  const std::int64_t pairs_per_row = x.shape.rank() == 2 ? ids.shape()[1] : 1;
  Array result{{ids.shape()[0], ids.shape()[1], out}};
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const std::int64_t expert = experts[i / out];
    if (expert < 0 || expert >= stack.shape[0]) continue;
    const double* row = &x.values[i / out / pairs_per_row * in];
    result[i] =
        std::inner_product(row, row + in, &stack.values[(expert * out + i % out) * in], bias[expert * out + i % out]);
  }
  return result;
}

Array mixed(const Array& results, const Array& shares) {
  return sum(multiply(results, reshape(shares, results.shape.with(2, 1))), 1);
}

Array gated(const Array& results) {
  const std::int64_t half = results.shape[2] / 2;
  return activate(slice(results, 2, 0, half), slice(results, 2, half, 2 * half), Activation::swiglu);
}

/// Of 5 experts, the first has half of the pairs, and the fourth none.
Tensor uneven_ids(std::int64_t tokens) {
  Ids ids(2 * tokens);
  for (std::int64_t token = 0; token < tokens; ++token) ids[2 * token + token % 2] = std::array{4, 1, 2, 1}[token % 4];
  return Tensor::from(ids, {tokens, 2});
}

using ExpertKernel = GradientKernel;

INGOT_CHECK(ExpertKernel, ChoosesTheGreatestAndOfEqualOnesTheFirst) {
  for (const auto& [width, k] : cases<std::pair<int, int>>({{1, 1}, {7, 7}, {32, 8}, {300, 10}}, {{7, 3}})) {
    const Tensor x = random.integers({3, width});
    const Array scores{x};
    Ids ids;
    std::vector<float> values;
    for (std::int64_t row = 0; row < 3; ++row) {
      Ids order(width);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {},
                        [&, first = row * width](std::int32_t i) { return std::pair{-scores[first + i], i}; });
      ids.insert(ids.end(), order.begin(), order.begin() + k);
      for (int i = 0; i < k; ++i) values.push_back(static_cast<float>(scores[row * width + order[i]]));
    }
    const TopK top = top_k(x, k);
    expect_equal(top.indices.to_vector<std::int32_t>(), ids);
    expect_equal(top.values.to_vector(), values);
  }
}

INGOT_CHECK(ExpertKernel, ChoosesDistinctExpertsWhateverTheScores) {
  constexpr float least = -std::numeric_limits<float>::infinity();
  Ids ids = top_k(floats({nan, least, nan, least}), 4).indices.to_vector<std::int32_t>();
  std::ranges::sort(ids);
  expect_equal(ids, {0, 1, 2, 3});
}

INGOT_CHECK(ExpertKernel, GivesTheGradientOfWhatItChoseToThoseScores) {
  const Tensor x = trainable(floats({1, 5, 3, 2}), "x");
  const Tape tape;
  expect_equal(tape.gradients(sum(top_k(x, 2).values * floats({7, 9}))).at("x").to_vector(), {0, 7, 9, 0});
}

// Sums of products of small integers are exact in any order.
INGOT_CHECK(ExpertKernel, MultipliesEachPairByItsExpert) {
  for (const auto& [tokens, in, out] :
       cases<std::array<int, 3>>({{1, 70, 35}, {0, 3, 2}, {9, 1, 1}, {21, 33, 64}, {270, 4, 18}}, {{3, 5, 2}})) {
    const Note note{fmt::format("{} tokens of {} into {}", tokens, in, out)};
    const Tensor ids = uneven_ids(tokens);
    const Tensor stack = random.integers({5, out, in});
    const Tensor bias = random.integers({5, out});
    const Tensor shares = random.integers(ids.shape());
    const Tensor by_token = random.integers({tokens, in});
    const Tensor by_pair = random.integers({tokens, 2, in});
    const Array separate = expert_linear(Array{by_token}, ids, Array{stack}, Array{bias});
    const Array together = mixed(expert_linear(Array{by_pair}, ids, Array{stack}, Array{bias}), Array{shares});
    for_each_thread_count([&] {
      for (const Tensor& form : {stack, pack(stack, Weights::f32), pack(stack, Weights::bf16)}) {
        expect_exactly(ingot::expert_linear(by_token, ids, form, {bias}), separate);
        expect_exactly(ingot::expert_linear(by_pair, ids, form, {.bias = bias, .shares = shares}), together);
      }
      expect_exactly(ingot::expert_linear(by_token, ids, ingot::transpose(stack), {bias, /*transposed=*/true}),
                     separate);
    });
  }
}

INGOT_CHECK(ExpertKernel, GatesTheSecondHalfOfAResultByTheFirst) {
  for (const std::int64_t half : cases({3, 16, 80}, {16})) {
    const Tensor ids = uneven_ids(is_quick() ? 1 : 7);
    const Tensor x = random.integers({ids.shape()[0], 6}) / 8;
    const Tensor stack = random.integers({5, 2 * half, 6}) / 8;
    const Expected expected{gated(expert_linear(Array{x}, ids, Array{stack}, Array{{5, 2 * half}})), 32 * f32_unit};
    for (const Tensor& form : {stack, pack(stack, Weights::bf16)}) {
      expect_close(ingot::expert_linear(x, ids, form, {.activation = Activation::swiglu}), expected);
    }
  }
}

// Matrix units take only deep matrices. Every token chooses the second expert, which so has more than a band of rows.
INGOT_FULL_CHECK(ExpertKernel, MultipliesManyPairsByDeepMatrices) {
  constexpr std::int64_t tokens = 67;
  Ids chosen(2 * tokens, 1);
  for (std::int64_t token = 0; token < tokens; ++token) chosen[2 * token] = token % 9 == 0 ? 0 : 7;
  const Tensor ids = Tensor::from(chosen, {tokens, 2});
  const Tensor x = random.integers({tokens, 264}) / 64;
  const Tensor stack = random.integers({3, 32, 264}) / 8;
  const Tensor bias = random.integers({3, 32});
  const Array separate = expert_linear(Array{x}, ids, Array{stack}, Array{bias});
  expect_exactly(ingot::expert_linear(x, ids, pack(stack, Weights::bf16), {bias}), separate);
  expect_close(
      ingot::expert_linear(x, ids, pack(stack, Weights::bf16), {.bias = bias, .activation = Activation::swiglu}),
      {gated(separate), 32 * f32_unit});
  const Tensor results = ingot::expert_linear(x, ids, pack(stack, Weights::q4));
  const QuantizedMatrix second{reshape(slice(stack, 0, 1, 2), {32, 264}), quantized_formats[0]};
  expect_close(reshape(slice(results, 1, 1, 2), {tokens, 32}), second.product(Array{x}));
}

INGOT_CHECK(ExpertKernel, GivesZerosForAnIdThatNamesNoExpert) {
  const Tensor ids = Tensor::from({5, 1, -1, std::numeric_limits<std::int32_t>::max()}, {2, 2});
  const Tensor x = random.integers({2, 3});
  const Tensor stack = random.integers({5, 2, 3});
  const Tensor bias = random.integers({5, 2});
  const Tensor shares = random.integers({2, 2});
  const Array expected = expert_linear(Array{x}, ids, Array{stack}, Array{bias});
  expect_exactly(ingot::expert_linear(x, ids, stack, {bias}), expected);
  expect_exactly(ingot::expert_linear(x, ids, stack, {.bias = bias, .shares = shares}), mixed(expected, Array{shares}));
}

INGOT_CHECK(ExpertKernel, MultipliesByAQuantizedStackAsByEachOfItsMatrices) {
  for (const QuantizedFormat& format : quantized_formats) {
    const std::int64_t in = is_quick() ? 64 : 150;
    const std::int64_t out = is_quick() ? 3 : 35;
    const Tensor stack = random.reals({3, out, in});
    const Tensor packed = pack(stack, format.weights, {format.least_bits});
    for (const std::int64_t tokens : cases({1, 13}, {1})) {
      const Note note{fmt::format("{} tokens in {}", tokens, format.name)};
      const Tensor x = random.reals({tokens, in});
      Ids ids(2 * tokens);
      for (std::int64_t token = 0; token < tokens; ++token) ids[2 * token] = 2;
      const Tensor results = ingot::expert_linear(x, Tensor::from(ids, {tokens, 2}), packed);
      for (const std::int64_t choice : {0, 1}) {
        const QuantizedMatrix matrix{reshape(slice(stack, 0, ids[choice], ids[choice] + 1), {out, in}), format};
        expect_close(reshape(slice(results, 1, choice, choice + 1), {tokens, out}), matrix.product(Array{x}));
      }
    }
  }
}

INGOT_CHECK(ExpertKernel, HasTheGradientsOfItsDefinition) {
  const Tensor ids = uneven_ids(3);
  for (const Shape& input : {Shape{3, 4}, {3, 2, 4}}) {
    expect_gradients({input, {5, 2, 4}, {5, 2}, {3, 2}}, [&]<class Kind>(const std::vector<Kind>& x) {
      if constexpr (std::is_same_v<Kind, Tensor>) {
        return ingot::expert_linear(x[0], ids, x[1], {x[2], false, Activation::swiglu, x[3]});
      } else {
        return mixed(gated(expert_linear(x[0], ids, x[1], x[2])), x[3]);
      }
    });
  }
}

INGOT_FULL_CHECK(ExpertKernel, SumsTheGradientOfAStackOverManyTokens) {
  const Tensor ids = uneven_ids(300);
  const Tensor x = random.integers({300, 3});
  const Tensor weights = random.integers({300, 2, 2});
  const Ids experts = ids.to_vector<std::int32_t>();
  const Array inputs{x};
  const Array slopes{weights};
  Array expected{{5, 2, 3}};
  for (std::int64_t i = 0; i < 3 * slopes.size(); ++i) {
    expected[std::int64_t{experts[i / 6]} * 6 + i % 6] += slopes[i / 3] * inputs[i / 12 * 3 + i % 3];
  }
  const Tensor stack = trainable(random.integers({5, 2, 3}), "stack");
  const Tape tape;
  expect_exactly(tape.gradients(sum(ingot::expert_linear(x, ids, stack) * weights)).at("stack"), expected);
}

INGOT_CHECK(ExpertKernel, PassesAGradientBackThroughAPackedStack) {
  const Tensor ids = uneven_ids(3);
  const Tensor stack = random.integers({5, 18, 4}) / 8;
  expect_gradients({{3, 4}}, [&]<class Kind>(const std::vector<Kind>& x) {
    if constexpr (std::is_same_v<Kind, Tensor>) {
      return ingot::expert_linear(x[0], ids, pack(stack, Weights::f32));
    } else {
      return expert_linear(x[0], ids, Array{stack}, Array{{5, 18}});
    }
  });
}

using ExpertOps = OpFixture;

INGOT_CHECK(ExpertOps, NameOperandsThatDoNotFit) {
  using enum ErrorCode;
  const Tensor ids = uneven_ids(1);
  const Tensor x = random.reals({1, 4});
  const Tensor stack = random.reals({5, 3, 4});
  expect_error([&] { ingot::expert_linear(stack, ids, stack); }, invalid_argument, {"x is", "[5, 3, 4]"});
  expect_error([&] { ingot::expert_linear(x, ids, x); }, invalid_argument, {"stack", "[1, 4]"});
  expect_error([&] { ingot::expert_linear(x, ids, stack, {x}); }, invalid_argument, {"bias"});
  expect_error([&] { ingot::expert_linear(x, ids, stack, {.shares = x}); }, invalid_argument, {"shares"});
  expect_error([&] { ingot::expert_linear(x, ids, stack, {.activation = Activation::swiglu}); }, invalid_argument,
               {"even"});
  expect_error([&] { top_k(x, 5); }, invalid_argument, {"top_k", "5"});
  expect_error([&] { top_k(Tensor::zeros({4097}), 1); }, unsupported, {"4097"});
}

}  // namespace
}  // namespace ingot::conformance::reference
