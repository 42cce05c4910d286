// The ops that read weight matrices, plain or packed.
#include <fmt/core.h>

#include <limits>

#include "ops/backend.hpp"
#include "ops/fixture.hpp"
#include "ops/packing.hpp"
#include "ops/reference.hpp"
#include "tensor/state.hpp"

namespace ingot::test {
namespace {

using enum ErrorCode;

/// Calls `body` with an f32 matrix in each type and layout.
template <class Body>
void for_each_form(const Tensor& matrix, const Body& body) {
  for (const Tensor& form :
       {matrix, convert(matrix, ElementType::bf16), pack(matrix, Weights::f32), pack(matrix, Weights::bf16)}) {
    SCOPED_TRACE(fmt::format("{}", form));
    body(form);
  }
}

class LinearKernel : public OpTest {
 protected:
  void expect_exact_product(const Shape& input, std::int64_t columns) {
    SCOPED_TRACE("x is " + to_string(input));
    const Tensor x = random.integers(input);
    const Tensor matrix = random.integers({columns, input[-1]});
    const Tensor bias = random.integers({columns});
    const Array product = reference::linear(Array{x}, Array{matrix});
    const Array biased = reference::add(product, Array{bias});
    for_each_form(matrix, [&](const Tensor& weight) {
      EXPECT_TRUE(is_exactly(linear(x, weight), product));
      EXPECT_TRUE(is_exactly(linear(x, weight, bias), biased));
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
    EXPECT_TRUE(is_close(linear(x, pack(matrix, format)), expected));
  }
};

TEST_F(LinearKernel, IsExactForEverySizeOfTile) {
  const CpuThreads whole_rows{1};
  for (const std::int64_t rows : {1, 2, 3, 4, 5, 6, 7, 13}) {
    for (const std::int64_t columns : {1, 15, 16, 17, 32, 48, 64, 83}) expect_exact_product({rows, 7}, columns);
  }
}

TEST_F(LinearKernel, IsExactAtOddAndGreatDepths) {
  for (const std::int64_t depth : {1, 2, 3, 15, 16, 17, 63, 767, 768, 769, 1601}) {
    for (const std::int64_t rows : {1, 3}) expect_exact_product({rows, depth}, 19);
  }
}

TEST_F(LinearKernel, IsExactHoweverTheWorkIsCut) {
  for_each_thread_count([&] {
    expect_exact_product({1, 131}, 531);
    expect_exact_product({47, 21}, 131);
    expect_exact_product({48, 5}, 259);
    expect_exact_product({101, 9}, 1);
    expect_exact_product({1027, 3}, 19);
  });
}

TEST_F(LinearKernel, IsExactPastEveryBlockSizeAtOnce) {
  const CpuThreads threads{3};
  const Tensor x = random.integers({515, 771});
  const Tensor matrix = random.integers({17, 771});
  const Array product = reference::linear(Array{x}, Array{matrix});
  EXPECT_TRUE(is_exactly(linear(x, pack(matrix, Weights::f32)), product));
  EXPECT_TRUE(is_exactly(linear(x, pack(matrix, Weights::bf16)), product));
}

TEST_F(LinearKernel, KeepsTheLeadingAxes) {
  expect_exact_product({5}, 3);
  expect_exact_product({2, 3, 5}, 18);
}

TEST_F(LinearKernel, AcceptsSizesOfZero) {
  for (const std::int64_t rows : {0, 1, 7, 50}) {
    expect_exact_product({rows, 0}, 19);
    expect_exact_product({rows, 5}, 0);
  }
  expect_exact_product({0, 5}, 19);
}

TEST_F(LinearKernel, ComputesInF32WithF32Weights) {
  for (const std::int64_t rows : {1, 9}) expect_rounded_product(rows, Weights::f32, 0);
}

TEST_F(LinearKernel, RoundsTheInputNoFurtherThanToBf16WithBf16Weights) {
  for (const std::int64_t rows : {1, 9}) expect_rounded_product(rows, Weights::bf16, bf16_unit);
}

TEST_F(LinearKernel, KeepsANanWithinItsRow) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const Tensor x = reshape(floats({1, 2, 3, nan, nan, nan, 4, 5, 6}), {3, 3});
  for_each_form(reshape(floats({1, 10, 100}), {1, 3}), [&](const Tensor& weight) {
    EXPECT_THAT(linear(x, weight).to_vector(), testing::ElementsAre(321, testing::IsNan(), 654));
  });
}

TEST_F(LinearKernel, ReadsAMatrixThatWasPackedInRunsOfRows) {
  const Tensor x = random.integers({3, 11});
  const Tensor matrix = random.integers({2 * ops::pack_row_step + 5, 11});
  const std::int64_t rows = matrix.shape()[0];
  for (const ElementType type : {ElementType::f32, ElementType::bf16}) {
    const Tensor packed = ops::packed_matrix(matrix.shape(), type, matrix.device());
    for (std::int64_t first = 0; first < rows; first += ops::pack_row_step) {
      ops::pack_rows(packed, first, slice(matrix, 0, first, std::min(rows, first + ops::pack_row_step)));
    }
    EXPECT_TRUE(is_exactly(linear(x, packed), reference::linear(Array{x}, Array{matrix})));
  }
}

using Linear = OpTest;

TEST_F(Linear, NamesOperandsThatDoNotFit) {
  const Tensor x = random.reals({2, 3});
  EXPECT_THAT([&] { linear(x, random.reals({4, 5})); }, fails(invalid_argument, "linear", "[2, 3]", "[4, 5]"));
  EXPECT_THAT([&] { linear(x, random.reals({3})); }, fails(invalid_argument, "linear", "[3]"));
  EXPECT_THAT([&] { linear(random.reals({}), x); }, fails(invalid_argument, "linear", "[]"));
  EXPECT_THAT([&] { linear(x, x, random.reals({3})); }, fails(invalid_argument, "linear", "bias", "[3]"));
  EXPECT_THAT([&] { linear(x, {}); }, fails(invalid_argument, "null tensor"));
}

TEST_F(Linear, NamesATypeWithoutAKernel) {
  const Tensor x = random.reals({2, 3});
  EXPECT_THAT([&] { linear(x, convert(x, ElementType::f16)); }, fails(unsupported, "linear", "f16", "cpu:0"));
  EXPECT_THAT([&] { linear(convert(x, ElementType::bf16), x); }, fails(unsupported, "linear", "bf16", "cpu:0"));
}

using Pack = OpTest;

TEST_F(Pack, MakesAFrozenCopy) {
  const Tensor matrix = reshape(floats({1, 2}), {1, 2});
  const Tensor packed = pack(matrix, Weights::f32);
  matrix.write(std::array{0.0F, 0.0F});
  EXPECT_EQ(linear(floats({1, 10}), packed).to_vector(), std::vector{21.0F});
}

TEST_F(Pack, ServesNoOtherOp) {
  const Tensor plain = random.reals({3, 3});
  const Tensor packed = pack(plain, Weights::f32);
  EXPECT_THAT([&] { add(plain, packed); }, fails(invalid_argument, "add", "packed f32 [3, 3]"));
  EXPECT_THAT([&] { linear(packed, plain); }, fails(invalid_argument, "linear", "packed"));
  EXPECT_THAT([&] { convert(packed, ElementType::f32); }, fails(invalid_argument, "convert", "packed"));
  EXPECT_THAT([&] { reshape(packed, {9}); }, fails(invalid_argument, "reshape", "packed"));
  EXPECT_THAT([&] { pack(packed, Weights::bf16); }, fails(invalid_argument, "pack", "not a plain matrix"));
  EXPECT_THAT([&] { trainable(packed, "w"); }, fails(invalid_argument, "frozen"));
  EXPECT_THAT([&] { packed.to_vector(); }, fails(invalid_argument, "packed"));
}

using Embedding = OpTest;

TEST_F(Embedding, GivesTheRowsThatTheIdsName) {
  const std::vector<std::int32_t> ids{34, 0, 15, 16, 34, 7};
  for (const std::int64_t width : {0, 1, 2, 37, 4099}) {
    const Tensor matrix = random.integers({35, width});
    const Array rows{matrix};
    const Array expected = reference::tabulate(
        {2, 3, width}, [&](const reference::Index& i) { return rows[ids[i[0] * 3 + i[1]] * width + i[2]]; });
    for_each_form(matrix, [&](const Tensor& table) {
      EXPECT_TRUE(is_exactly(embedding(table, reshape(indices(ids), {2, 3})), expected));
      EXPECT_EQ(embedding(table, indices({})).shape(), (Shape{0, width}));
    });
  }
}

TEST_F(Embedding, RefusesAnIdOutsideTheTable) {
  for_each_form(random.reals({5, 3}), [&](const Tensor& table) {
    EXPECT_THAT([&] { embedding(table, indices({0, 5})).to_vector(); }, fails(invalid_argument, "id 5", "5 rows"));
    EXPECT_THAT([&] { embedding(table, indices({-1})).to_vector(); }, fails(invalid_argument, "embedding", "id -1"));
  });
}

TEST_F(Embedding, NamesOperandsThatDoNotFit) {
  EXPECT_THAT([&] { embedding(floats({1}), indices({0})); }, fails(invalid_argument, "embedding", "not a matrix"));
  EXPECT_THAT([&] { embedding(random.reals({2, 2}), floats({0})); }, fails(unsupported, "embedding", "f32 [1]"));
}

}  // namespace
}  // namespace ingot::test
