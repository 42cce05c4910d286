// The ops with stored states, and their forms over whole sequences, against plain loops in doubles.
#include <ingot/recurrent.hpp>

#include "conformance/ops/fixture.hpp"

namespace ingot::conformance {
namespace {

constexpr std::int64_t sequence_tokens = 5;

/// Two sequences in two calls. The first leaves a snapshot after its second token, and padding stands between them.
struct TwoCalls {
  static constexpr std::int64_t slots = 4;

  /// Calls `op(rows, slots)` with the numbers of the tokens, and returns the results in the order of those.
  template <class Op>
  static Tensor run(const Op& op) {
    const Tensor first = op(indices({0, 1, 2, 0, 5}), {indices({-1, 3, 3, -1, -1}), indices({3, 3, 0, -1, 2})});
    const Tensor second = op(indices({6, 7, 8, 9, 3, 4}), {indices({2, 2, 2, 2, 0, 1}), indices({2, 2, 2, 2, 1, 1})});
    const Tensor again = op(indices({2}), {indices({3}), indices({3})});
    expect_exactly(slice(first, 0, 3, 4), Array{first.shape().with(0, 1)});
    expect_exactly(again, Array{slice(first, 0, 2, 3)});
    return concatenate({slice(first, 0, 0, 3), slice(second, 0, 4, 6), slice(first, 0, 4, 5), slice(second, 0, 0, 4)},
                       0);
  }
};

/// Some tokens of x [2, tokens, ...], as [rows, ...].
Tensor tokens_of(const Tensor& x, const Tensor& rows) {
  std::vector<std::int64_t> sizes{x.shape().sizes().begin() + 1, x.shape().sizes().end()};
  sizes.front() = rows.shape()[0];
  return reshape(embedding(reshape(x, {2 * sequence_tokens, x.shape().count() / 2 / sequence_tokens}), rows),
                 Shape{sizes});
}

Tensor nans(const Shape& shape) { return Tensor::zeros(shape) + floats({nan}); }

using RecurrentKernel = OpFixture;

INGOT_CHECK(RecurrentKernel, ConvolvesEachSequenceByItself) {
  for (const auto& [channels, width] : cases<std::pair<int, int>>({{1, 2}, {19, 4}, {300, 7}}, {{3, 3}})) {
    const Tensor x = random.integers({2, sequence_tokens, channels});
    const Tensor weight = random.integers({channels, width});
    const Array inputs{x};
    const Array taps{weight};
    Array expected{x.shape()};
    for (std::int64_t i = 0; i < expected.size(); ++i) {
      for (std::int64_t back = 0; back < width && back <= i / channels % sequence_tokens; ++back) {
        expected[i] += inputs[i - back * channels] * taps[(i % channels + 1) * width - 1 - back];
      }
    }
    if (!is_quick()) expect_exactly(causal_convolution(x, weight), expected);
    const Tensor states = nans({TwoCalls::slots, width - 1, channels});
    const Tensor stepwise = TwoCalls::run([&](const Tensor& rows, const StateSlots& slots) {
      return causal_convolution(tokens_of(x, rows), weight, states, slots);
    });
    expect_exactly(reshape(stepwise, x.shape()), expected);
  }
}

/// Each result may err by a rounding for each operation that leads to it, of terms whose sizes `bound` follows.
Expected defined_delta_rule(const DeltaRuleOperands& operands) {
  const Array queries{operands.queries};
  const Array keys{operands.keys};
  const Array values{operands.values};
  const Array decays{operands.decays};
  const Array rates{operands.rates};
  const std::int64_t tokens = values.shape[1];
  const std::int64_t heads = values.shape[2];
  const std::int64_t depth = keys.shape[3];
  const std::int64_t columns = values.shape[3];
  Expected expected{values.shape};
  for (std::int64_t line = 0; line < 2 * heads * columns; ++line) {
    std::vector<double> state(depth);
    std::vector<double> bound(depth);
    for (std::int64_t token = 0; token < tokens; ++token) {
      const std::int64_t head = (line / columns / heads * tokens + token) * heads + line / columns % heads;
      const std::int64_t key = head / (heads / keys.shape[2]) * depth;
      const std::int64_t place = head * columns + line % columns;
      double error = values[place];
      double size = std::abs(error);
      for (std::int64_t i = 0; i < depth; ++i) {
        error -= keys[key + i] * (state[i] *= decays[head]);
        size += std::abs(keys[key + i]) * (bound[i] *= std::abs(decays[head]));
      }
      for (std::int64_t i = 0; i < depth; ++i) {
        expected.value[place] += queries[key + i] * (state[i] += keys[key + i] * rates[head] * error);
        bound[i] += std::abs(keys[key + i] * rates[head]) * size;
        expected.tolerance[place] +=
            std::abs(queries[key + i]) * bound[i] * static_cast<double>((token + 2) * (depth + 5)) * f32_unit;
      }
    }
  }
  return expected;
}

INGOT_CHECK(RecurrentKernel, AppliesTheDeltaRuleToEachSequenceByItself) {
  for (const auto& [key_heads, depth, columns] :
       cases<std::array<int, 3>>({{3, 1, 1}, {1, 6, 19}, {3, 32, 64}, {1, 17, 150}}, {{1, 2, 3}})) {
    const Shape keys{2, sequence_tokens, key_heads, depth};
    const Shape gates{2, sequence_tokens, 3};
    const DeltaRuleOperands all{random.reals(keys), random.reals(keys, 0.3F),
                                random.reals({2, sequence_tokens, 3, columns}), random.reals(gates),
                                random.reals(gates)};
    const Expected expected = defined_delta_rule(all);
    if (!is_quick()) expect_close(gated_delta_rule(all), expected);
    const Tensor states = nans({TwoCalls::slots, 3, depth, columns});
    const Tensor stepwise = TwoCalls::run([&](const Tensor& rows, const StateSlots& slots) {
      return gated_delta_rule({tokens_of(all.queries, rows), tokens_of(all.keys, rows), tokens_of(all.values, rows),
                               tokens_of(all.decays, rows), tokens_of(all.rates, rows)},
                              states, slots);
    });
    expect_close(reshape(stepwise, all.values.shape()), expected);
  }
}

INGOT_FULL_CHECK(RecurrentKernel, CarriesTheStateOfTheDeltaRuleFromChunkToChunk) {
  const Shape keys{2, 70, 1, 4};
  const Shape gates{2, 70, 2};
  const DeltaRuleOperands all{random.reals(keys), random.reals(keys, 0.2F), random.reals({2, 70, 2, 3}),
                              random.reals(gates, 0.05F) + 0.9F, random.reals(gates, 0.2F) + 0.2F};
  expect_close(gated_delta_rule(all), defined_delta_rule(all));
}

INGOT_CHECK(RecurrentKernel, ConvolvesPackedSequencesAsEachAlone) {
  const Tensor x = random.integers({6, 3});
  const Tensor weight = random.integers({3, 3});
  const auto alone = [&](int first, int end) { return causal_convolution(slice(x, 0, first, end), weight); };
  expect_exactly(causal_convolution(x, weight, indices({0, 0, 1, 2, 3, 0})),
                 Array{concatenate({alone(0, 1), alone(1, 5), alone(5, 6)}, 0)});
}

using Recurrent = OpFixture;

INGOT_CHECK(Recurrent, RefusesASlotPastTheStatesAndOperandsThatDoNotFit) {
  using enum ErrorCode;
  const Tensor x = random.reals({1, 3});
  const Tensor weight = random.reals({3, 2});
  const Tensor states = Tensor::zeros({2, 1, 3});
  const StateSlots first{indices({-1}), indices({0})};
  expect_error([&] { causal_convolution(x, weight, states, {indices({0}), indices({2})}).to_vector(); },
               invalid_argument, {"slot is 2"});
  expect_error([&] { causal_convolution(x, weight, x, first); }, invalid_argument, {"states", "[slots, 1, 3]"});
  expect_error([&] { causal_convolution(x, weight, states, {indices({}), indices({})}); }, invalid_argument,
               {"sources"});
  const Tensor head = random.reals({1, 1, 3});
  expect_error([&] { gated_delta_rule({head, head, head, x, x}); }, invalid_argument, {"gate", "[1, 3]"});
}

}  // namespace
}  // namespace ingot::conformance
