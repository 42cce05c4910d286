#include <ingot/tape.hpp>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/reference.hpp"

namespace ingot::conformance {
namespace {

struct MatmulKernel : OpFixture {
  /// In each layout and precision. `sizes` is [rows, depth, columns], after any leading axes.
  void expect_products(const Shape& sizes) {
    const Shape matrices{sizes.sizes().first(sizes.rank() - 1)};
    const Tensor a = random.integers(matrices);
    const Tensor b = random.integers(matrices.with(-2, sizes[-2]).with(-1, sizes[-1]));
    const Array expected = reference::matmul(Array{a}, Array{b});
    for (const int form : cases<int>({0, 1, 2, 3, 4, 5, 6, 7}, {0, 7})) {
      const Note note{fmt::format("{} in form {}", to_string(sizes), form)};
      const MatmulOptions options{form % 2 == 1, form / 2 % 2 == 1};
      const TrainableTensorOptions precision{form < 4 ? ElementType::f32 : ElementType::bf16};
      expect_exactly(matmul(options.transpose_a ? transpose(a) : a,
                            trainable(options.transpose_b ? transpose(b) : b, "b", precision), options),
                     expected);
    }
  }
};

INGOT_CHECK(MatmulKernel, IsExactForIntegersInEveryLayout) {
  for (const Shape& sizes :
       cases<Shape>({{1, 1, 1}, {1, 7, 19}, {7, 33, 17}, {2, 0, 3}, {0, 2, 3}, {2, 3, 0}, {3, 5, 4, 2}},
                    {{9, 5, 3}, {2, 3, 5, 2}})) {
    expect_products(sizes);
  }
}

INGOT_FULL_CHECK(MatmulKernel, CrossesTheEdgesOfItsBlocks) {
  for (const Shape& sizes : {Shape{3, 801, 18}, {3, 18, 147}, {517, 3, 5}, {2, 34, 35, 33}}) expect_products(sizes);
}

INGOT_FULL_CHECK(MatmulKernel, GivesTheSameBitsWithAnyNumberOfThreads) {
  const Tensor a = random.reals({101, 20});
  const Tensor b = random.reals({20, 130});
  const Array first{matmul(a, b)};
  for_each_thread_count([&] { expect_exactly(matmul(a, b), first); });
}

INGOT_FULL_CHECK(MatmulKernel, RoundsToBf16OnlyWhereThatIsAllowed) {
  const Tensor a = random.reals({9, 40});
  const Tensor b = random.reals({40, 17});
  const Array sizes = reference::matmul(reference::magnitudes(Array{a}), reference::magnitudes(Array{b}));
  for (const ElementType precision : {ElementType::f32, ElementType::bf16}) {
    Expected expected{sizes, 40 * f32_unit + (precision == ElementType::bf16 ? 2 * bf16_unit : 0)};
    expected.value = reference::matmul(Array{a}, Array{b});
    expect_close(matmul(a, trainable(b, "b", {precision})), expected);
  }
}

INGOT_CHECK(MatmulKernel, RefusesShapesThatDoNotFit) {
  const Tensor a = Tensor::zeros({2, 3, 4});
  expect_error([&] { matmul(a, Tensor::zeros({5, 2})); }, ErrorCode::invalid_argument, {"matmul", "depths"});
  expect_error([&] { matmul(a, Tensor::zeros({3, 4, 2})); }, ErrorCode::invalid_argument, {"matmul", "leading axes"});
}

}  // namespace
}  // namespace ingot::conformance
