// What the checks of the gradients leave out: extreme values, faults, and the choices of dropout.
#include <ingot/losses.hpp>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/network_reference.hpp"

namespace ingot::conformance {
namespace {

using TrainingKernel = OpFixture;

constexpr float masked = -std::numeric_limits<float>::infinity();

Tensor dropout_seeds(const std::vector<std::uint64_t>& seeds) { return Tensor::from(seeds, {std::ssize(seeds)}); }

INGOT_CHECK(TrainingKernel, SoftmaxAndCrossEntropyTakeHugeAndMaskedLogits) {
  const Tensor logits = reshape(floats({1e30F, masked, 1e30F, -1000, -1000, -5000}), {2, 3});
  expect_close(softmax(logits), {Array{reshape(floats({0.5, 0, 0.5, 0.5, 0.5, 0}), {2, 3})}, 4 * f32_unit});
  const Array losses{floats({std::numbers::ln2_v<float>, 4000 + std::numbers::ln2_v<float>})};
  expect_close(cross_entropy(logits, indices({0, 2}), {.reduction = Reduction::none}), {losses, 8 * f32_unit});
}

INGOT_CHECK(TrainingKernel, ALabelOutOfRangeFailsTheStream) {
  for (const std::int32_t label : {3, -1}) {
    expect_error([&] { cross_entropy(Tensor::zeros({2, 3}), indices({0, label})).to_vector(); },
                 ErrorCode::invalid_argument, {"cross_entropy", fmt::format("label {} ", label)});
  }
}

INGOT_FULL_CHECK(TrainingKernel, AttentionFollowsScoresThatGrowFromBlockToBlock) {
  constexpr std::int64_t tokens = 200;
  std::vector<float> rising(tokens);
  for (std::int64_t i = 0; i < tokens; ++i) rising[i] = static_cast<float>(i) / 4;
  const Tensor queries = reshape(floats(std::vector<float>(tokens, 1)), {1, tokens, 1, 1});
  const Tensor keys = reshape(floats(rising), queries.shape());
  const Tensor values = random.reals(queries.shape()) + floats({2});
  expect_close(attention(queries, keys, values),
               {reference::attention(Array{queries}, Array{keys}, Array{values}), 64 * f32_unit});
}

INGOT_CHECK(TrainingKernel, ReluKeepsInfinitiesApartFromNan) {
  expect_equal(activate(floats({masked, -masked, nan, -2, 3}), Activation::relu).to_vector(), {0, -masked, nan, 0, 3});
}

INGOT_CHECK(TrainingKernel, DropoutChoosesByTheSeedOfEachPartAsTheCpuDoes) {
  const Tensor ones = floats(std::vector<float>(50, 1));
  const Tensor first = dropout(ones, 0.5F, dropout_seeds({1}), 3);
  const Tensor second = dropout(ones, 0.5F, dropout_seeds({2}), 3);
  expect_exactly(dropout(concatenate({ones, ones}, 0), 0.5F, dropout_seeds({1, 2}), 3),
                 reference::concatenate({Array{first}, Array{second}}, 0));
  expect_exactly(first, Array{dropout(ones.to(Device::cpu()), 0.5F, dropout_seeds({1}).to(Device::cpu()), 3)});
  expect(first.to_vector() != second.to_vector(), "another seed chooses otherwise");
  expect(first.to_vector() != dropout(ones, 0.5F, dropout_seeds({1}), 4).to_vector(), "another salt chooses otherwise");
}

INGOT_FULL_CHECK(TrainingKernel, DropoutKeepsItsShareAndScalesIt) {
  const std::vector<float> kept = dropout(floats(std::vector<float>(10'000, 3)), 0.25F, dropout_seeds({7})).to_vector();
  const std::int64_t zeros = std::ranges::count(kept, 0.0F);
  expect(std::abs(zeros - 2500) < 175, "the share that is dropped is within four deviations");
  expect_equal(zeros + std::ranges::count(kept, 4.0F), 10'000);
}

// With equal scores, and a value for each key that is 1 in its own column, a query's result is its weights.
INGOT_FULL_CHECK(TrainingKernel, AttentionDropsItsShareOfWeightsIndependentlyAndScalesTheRest) {
  constexpr std::int64_t tokens = 128;
  std::vector<float> identity(tokens * tokens);
  for (std::int64_t i = 0; i < tokens; ++i) identity[i * tokens + i] = 1;
  const Tensor values = Tensor::from(identity, {1, tokens, 1, tokens});
  const Array weights{
      attention(Tensor::zeros({1, tokens, 2, tokens}), values, values, {.dropout = 0.25F}, dropout_seeds({7}))};

  std::array<std::int64_t, 4> dropped{};  // Alone, and with its neighbour along the keys, the heads and the queries.
  std::int64_t count = 0;
  for (std::int64_t query = 1; query + 1 < tokens; ++query) {
    for (std::int64_t key = 0; key < query; ++key, ++count) {
      const std::int64_t place = query * 2 * tokens + key;
      if (weights[place] != 0) {
        expect(std::abs(weights[place] * 0.75 * static_cast<double>(query + 1) - 1) < 64 * f32_unit, "it is scaled");
        continue;
      }
      const std::array<std::int64_t, 4> steps{0, 1, tokens, 2 * tokens};
      for (std::size_t i = 0; i < steps.size(); ++i) dropped[i] += weights[place + steps[i]] == 0 ? 1 : 0;
    }
  }
  expect(std::abs(dropped[0] - count / 4) < 155, "the share that is dropped is within four deviations");
  for (std::size_t i = 1; i < dropped.size(); ++i) {
    expect(std::abs(dropped[i] - count / 16) < 103, "so is the share of neighbours that are both dropped");
  }
}

INGOT_FULL_CHECK(TrainingKernel, AttentionDropsNothingWithoutSeedsOrARate) {
  const Tensor x = random.reals({2, 5, 2, 3});
  const Array whole{attention(x, x, x)};
  expect_exactly(attention(x, x, x, {.dropout = 0.5F}), whole);
  expect_exactly(attention(x, x, x, {}, dropout_seeds({1, 2})), whole);
  expect_error([&] { attention(x, x, x, {.dropout = 1}, dropout_seeds({1, 2})); }, ErrorCode::invalid_argument,
               {"rate of dropout is 1"});
  expect_error([&] { attention(x, x, x, {.dropout = 0.5F}, dropout_seeds({1})); }, ErrorCode::invalid_argument,
               {"seeds", "2 sequences"});
}

INGOT_CHECK(TrainingKernel, ConcatenateMovesAnyType) {
  const Tensor joined = concatenate({reshape(indices({1, 2}), {2, 1}), reshape(indices({3, 4, 5, 6}), {2, 2})}, -1);
  expect_equal(joined.to_vector<std::int32_t>(), {1, 3, 4, 2, 5, 6});
  expect_error([&] { concatenate({joined, floats({1})}, 0); }, ErrorCode::invalid_argument, {"concatenate"});
}

}  // namespace
}  // namespace ingot::conformance
