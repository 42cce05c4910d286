// Rows that are whole loads of 16 bytes take other paths through a GPU's kernels than rows of odd lengths do.
#include <ingot/program.hpp>
#include <ingot/stream.hpp>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/reference.hpp"

namespace ingot::conformance {
namespace {

struct WideLoads : OpFixture {
  /// The same values, one element into a buffer.
  static Tensor shifted(const Tensor& x) {
    const std::uint64_t element = storage_size(x.type(), 1);
    const Buffer place = Buffer{device(), x.buffer().size() + element}.slice(element, x.buffer().size());
    Stream::current(device()).copy(place, x.buffer());
    return {place, x.shape(), x.type()};
  }

  /// Four products of one input, one more than a GPU joins, and a gated pair.
  void expect_fused_products(std::int64_t rows, std::int64_t depth, Weights format) {
    const Note note{fmt::format("x is [{}, {}], in {}", rows, depth, to_string(format))};
    const Tensor x = random.integers({rows, depth});
    std::vector<Tensor> weights;
    std::vector<Tensor> biases;
    std::vector<Array> expected;
    for (const std::int64_t columns : cases({70, 3, 17, 64, 37, 37}, {5, 1, 2, 3, 3, 3})) {
      const Tensor matrix = random.integers({columns, depth});
      weights.push_back(pack(matrix, format));
      biases.push_back(random.integers({columns}));
      expected.push_back(reference::add(reference::linear(Array{x}, Array{matrix}), Array{biases.back()}));
    }
    const auto products = [&](std::span<const Tensor> inputs) {
      const auto layer = [&](std::size_t i) { return linear(inputs[0], weights[i], biases[i]); };
      return std::vector{layer(0), layer(1), layer(2), layer(3), activate(layer(4), layer(5), Activation::swiglu)};
    };
    Program program{{{x.shape()}}, products};
    const std::span<const Tensor> results = program.run({x});
    for (std::size_t i = 0; i < 4; ++i) expect_exactly(results[i], expected[i]);
    Expected gated{reference::multiply(expected[4], expected[5]), 16 * f32_unit};
    gated.value = reference::multiply(reference::activate(expected[4], Activation::silu), expected[5]);
    expect_close(results[4], gated);
  }
};

INGOT_CHECK(WideLoads, ServeJoinedAndGatedProducts) {
  for (const Weights format : {Weights::f32, Weights::bf16}) {
    for (const std::int64_t rows : cases({1, 4, 5, 8, 9, 65}, {5, 9})) {
      for (const std::int64_t depth : cases({8, 36, 264}, {40})) expect_fused_products(rows, depth, format);
    }
  }
}

INGOT_CHECK(WideLoads, TakeViewsThatStartAnywhere) {
  const Tensor x = random.integers({2, 8});
  const Tensor matrix = random.integers({3, 8});
  const Array product = reference::linear(Array{x}, Array{matrix});
  for (const ElementType type : {ElementType::f32, ElementType::bf16}) {
    expect_exactly(linear(shifted(x), shifted(convert(matrix, type))), product);
  }
  expect_exactly(shifted(convert(x, ElementType::i8)), Array{x});
}

}  // namespace
}  // namespace ingot::conformance
