// The ops that read weight matrices, plain or packed.

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/reference.hpp"

namespace ingot::conformance {
namespace {

using enum ErrorCode;

/// Calls `body` with an f32 matrix in each type and layout.
template <class Body>
void for_each_form(const Tensor& matrix, const Body& body) {
  for (const Tensor& form :
       {matrix, convert(matrix, ElementType::bf16), pack(matrix, Weights::f32), pack(matrix, Weights::bf16)}) {
    const Note note{(form.is_packed() ? "packed " : "plain ") + describe(form.type())};
    body(form);
  }
}

class LinearKernel : public OpFixture {
 protected:
  void expect_exact_product(const Shape& input, std::int64_t columns) {
    const Note note{"x is " + to_string(input)};
    const Tensor x = random.integers(input);
    const Tensor matrix = random.integers({columns, input[-1]});
    const Tensor bias = random.integers({columns});
    const Array product = reference::linear(Array{x}, Array{matrix});
    const Array biased = reference::add(product, Array{bias});
    for_each_form(matrix, [&](const Tensor& weight) {
      if (!is_quick()) expect_exactly(linear(x, weight), product);
      expect_exactly(linear(x, weight, bias), biased);
    });
  }

  /// Each term is rounded at most once for each addition and once for its product, besides `input_error`.
  void expect_rounded_product(std::int64_t rows, Weights format, double input_error) {
    constexpr std::int64_t depth = 33;
    const Tensor x = random.reals({rows, depth}, 1e5F);
    const Tensor matrix = random.reals({37, depth});
    const Array stored{format == Weights::bf16 ? convert(matrix, ElementType::bf16) : matrix};
    const Array terms = reference::linear(reference::magnitudes(Array{x}), reference::magnitudes(stored));
    Expected expected{terms, (depth + 1) * f32_unit + input_error};
    expected.value = reference::linear(Array{x}, stored);
    expect_close(linear(x, pack(matrix, format)), expected);
  }
};

INGOT_CHECK(LinearKernel, IsExactForEverySizeOfTile) {
  const CpuThreads whole_rows{1};
  for (const std::int64_t rows : cases({1, 2, 3, 4, 5, 6, 7, 13}, {1, 3, 13})) {
    for (const std::int64_t columns : cases({1, 15, 16, 17, 32, 48, 64, 83}, {17}))
      expect_exact_product({rows, 7}, columns);
  }
}

INGOT_CHECK(LinearKernel, IsExactAtOddAndGreatDepths) {
  for (const std::int64_t depth : cases({1, 2, 3, 15, 16, 17, 63, 767, 768, 769, 1601}, {16})) {
    for (const std::int64_t rows : {1, 3}) expect_exact_product({rows, depth}, 19);
  }
}

INGOT_FULL_CHECK(LinearKernel, IsExactHoweverTheWorkIsCut) {
  for_each_thread_count([&] {
    expect_exact_product({1, 131}, 531);
    expect_exact_product({47, 21}, 131);
    expect_exact_product({48, 5}, 259);
    expect_exact_product({101, 9}, 1);
    expect_exact_product({1027, 3}, 19);
  });
}

INGOT_FULL_CHECK(LinearKernel, IsExactPastEveryBlockSizeAtOnce) {
  const CpuThreads threads{3};
  const Tensor x = random.integers({515, 771});
  const Tensor matrix = random.integers({17, 771});
  const Array product = reference::linear(Array{x}, Array{matrix});
  expect_exactly(linear(x, pack(matrix, Weights::f32)), product);
  expect_exactly(linear(x, pack(matrix, Weights::bf16)), product);
}

INGOT_FULL_CHECK(LinearKernel, KeepsTheLeadingAxes) {
  expect_exact_product({5}, 3);
  expect_exact_product({2, 3, 5}, 18);
}

INGOT_CHECK(LinearKernel, AcceptsSizesOfZero) {
  for (const std::int64_t rows : cases({0, 1, 7, 50}, {1})) {
    expect_exact_product({rows, 0}, 19);
    expect_exact_product({rows, 5}, 0);
  }
  expect_exact_product({0, 5}, 19);
}

INGOT_CHECK(LinearKernel, ComputesInF32WithF32Weights) {
  for (const std::int64_t rows : {1, 9}) expect_rounded_product(rows, Weights::f32, 0);
}

INGOT_CHECK(LinearKernel, RoundsTheInputNoFurtherThanToBf16WithBf16Weights) {
  for (const std::int64_t rows : {1, 9}) expect_rounded_product(rows, Weights::bf16, bf16_unit);
}

INGOT_FULL_CHECK(LinearKernel, IsExactForAFewRowsAtAGreatDepth) {
  for (const std::int64_t rows : {2, 8}) expect_exact_product({rows, 608}, 17);
}

INGOT_CHECK(LinearKernel, KeepsANanWithinItsRow) {
  const Tensor x = reshape(floats({1, 2, 3, nan, nan, nan, 4, 5, 6}), {3, 3});
  for_each_form(reshape(floats({1, 10, 100}), {1, 3}),
                [&](const Tensor& weight) { expect_equal(linear(x, weight).to_vector(), {321, nan, 654}); });
}

using Linear = OpFixture;

INGOT_CHECK(Linear, NamesOperandsThatDoNotFit) {
  const Tensor x = random.reals({2, 3});
  expect_error([&] { linear(x, random.reals({4, 5})); }, invalid_argument, {"linear", "[2, 3]", "[4, 5]"});
  expect_error([&] { linear(x, random.reals({3})); }, invalid_argument, {"linear", "[3]"});
  expect_error([&] { linear(random.reals({}), x); }, invalid_argument, {"linear", "[]"});
  expect_error([&] { linear(x, x, random.reals({3})); }, invalid_argument, {"linear", "bias", "[3]"});
  expect_error([&] { linear(x, {}); }, invalid_argument, {"null tensor"});
}

INGOT_CHECK(Linear, NamesATypeWithoutAKernel) {
  const Tensor x = random.reals({2, 3});
  expect_error([&] { linear(x, convert(x, ElementType::f16)); }, unsupported, {"linear", "f16", device().id()});
  expect_error([&] { linear(convert(x, ElementType::bf16), x); }, unsupported, {"linear", "bf16", device().id()});
}

using Pack = OpFixture;

INGOT_CHECK(Pack, MakesAFrozenCopy) {
  const Tensor matrix = reshape(floats({1, 2}), {1, 2});
  const Tensor packed = pack(matrix, Weights::f32);
  matrix.write(std::array{0.0F, 0.0F});
  expect_equal(linear(floats({1, 10}), packed).to_vector(), {21});
}

INGOT_CHECK(Pack, ServesNoOtherOp) {
  const Tensor plain = random.reals({3, 3});
  const Tensor packed = pack(plain, Weights::f32);
  expect_error([&] { add(plain, packed); }, invalid_argument, {"add", "packed f32 [3, 3]"});
  expect_error([&] { linear(packed, plain); }, invalid_argument, {"linear", "packed"});
  expect_error([&] { convert(packed, ElementType::f32); }, invalid_argument, {"convert", "packed"});
  expect_error([&] { reshape(packed, {9}); }, invalid_argument, {"reshape", "packed"});
  expect_error([&] { pack(packed, Weights::bf16); }, invalid_argument, {"pack", "not a plain matrix"});
  expect_error([&] { trainable(packed, "w"); }, invalid_argument, {"frozen"});
  expect_error([&] { packed.to_vector(); }, invalid_argument, {"packed"});
}

using Embedding = OpFixture;

INGOT_CHECK(Embedding, GivesTheRowsThatTheIdsName) {
  const std::vector<std::int32_t> ids{34, 0, 15, 16, 34, 7};
  for (const std::int64_t width : cases({0, 1, 2, 37, 4099}, {37})) {
    const Tensor matrix = random.integers({35, width});
    const Array rows{matrix};
    const Array expected = reference::tabulate(
        {2, 3, width}, [&](const reference::Index& i) { return rows[ids[i[0] * 3 + i[1]] * width + i[2]]; });
    for_each_form(matrix, [&](const Tensor& table) {
      expect_exactly(embedding(table, reshape(indices(ids), {2, 3})), expected);
      expect_equal(embedding(table, indices({})).shape(), (Shape{0, width}));
    });
  }
}

INGOT_CHECK(Embedding, RefusesAnIdOutsideTheTable) {
  for_each_form(random.reals({5, 3}), [&](const Tensor& table) {
    expect_error([&] { embedding(table, indices({0, 5})).to_vector(); }, invalid_argument, {"id 5", "5 rows"});
    expect_error([&] { embedding(table, indices({-1})).to_vector(); }, invalid_argument, {"embedding", "id -1"});
  });
}

INGOT_CHECK(Embedding, NamesOperandsThatDoNotFit) {
  expect_error([&] { embedding(floats({1}), indices({0})); }, invalid_argument, {"embedding", "not a matrix"});
  expect_error([&] { embedding(random.reals({2, 2}), floats({0})); }, unsupported, {"embedding", "f32 [1]"});
}

}  // namespace
}  // namespace ingot::conformance
