#include <utility>

#include "ops/fixture.hpp"
#include "ops/reference.hpp"

namespace ingot::test {
namespace {

using enum ErrorCode;
using testing::ElementsAre;
using PlainOps = OpTest;

TEST_F(PlainOps, AddAndMultiplyBroadcastAsInNumpy) {
  const CpuThreads threads{3};
  const std::vector<std::pair<Shape, Shape>> pairs{{{}, {}},
                                                   {{5}, {}},
                                                   {{2, 3}, {3}},
                                                   {{2, 1}, {1, 3}},
                                                   {{0, 3}, {1, 3}},
                                                   {{2, 0}, {2, 1}},
                                                   {{2, 1, 4, 1}, {3, 1, 5}},
                                                   {{1, 1}, {1}},
                                                   {{16411}, {16411}},
                                                   {{131, 1}, {129}}};
  for (const auto& [first, second] : pairs) {
    SCOPED_TRACE(to_string(first) + " and " + to_string(second));
    const Tensor a = random.integers(first);
    const Tensor b = random.integers(second);
    const Array total = reference::add(Array{a}, Array{b});
    EXPECT_TRUE(is_exactly(a + b, total));
    EXPECT_TRUE(is_exactly(b + a, total));
    EXPECT_TRUE(is_exactly(a * b, reference::multiply(Array{a}, Array{b})));
  }
}

TEST_F(PlainOps, SumReducesEveryAxisOrOne) {
  const CpuThreads threads{3};
  for (const Shape& shape : {Shape{}, {1}, {2, 0, 3}, {2, 3, 5}, {3, 43, 131}}) {
    const Tensor x = random.integers(shape);
    EXPECT_TRUE(is_exactly(sum(x), reference::sum(Array{x})));
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const Array expected = reference::sum(Array{x}, axis);
      EXPECT_TRUE(is_exactly(sum(x, axis), expected));
      EXPECT_TRUE(is_exactly(sum(x, axis - shape.rank()), expected));
    }
  }
}

TEST_F(PlainOps, SumKeepsSmallTermsBesideALargeOne) {
  std::vector<float> terms(1025, 1);
  terms.front() = 0x1p24F;
  EXPECT_THAT(sum(floats(terms)).to_vector(), ElementsAre(0x1p24F + 1024));
}

TEST_F(PlainOps, TransposeSwapsAnyTwoAxes) {
  for (const Shape& shape : {Shape{2, 3, 1, 5}, {2, 0, 3}, {131, 129}}) {
    const Tensor x = random.integers(shape);
    for (int first = 0; first < shape.rank(); ++first) {
      for (int second = 0; second <= first; ++second) {
        EXPECT_TRUE(is_exactly(transpose(x, first, second), reference::transpose(Array{x}, first, second)));
      }
    }
    EXPECT_TRUE(is_exactly(transpose(x), reference::transpose(Array{x}, shape.rank() - 2, shape.rank() - 1)));
  }
}

TEST_F(PlainOps, SliceCopiesAnyRangeOfAnAxis) {
  const Tensor x = random.integers({3, 1, 4});
  const Array whole{x};
  for (int axis = 0; axis < 3; ++axis) {
    for (std::int64_t end = 0; end <= x.shape()[axis]; ++end) {
      for (std::int64_t begin = 0; begin <= end; ++begin) {
        reference::Index sizes = reference::sizes_of(whole);
        sizes[axis] = end - begin;
        const Array expected = reference::tabulate(sizes, [&](reference::Index index) {
          index[axis] += begin;
          return reference::element(whole, index);
        });
        EXPECT_TRUE(is_exactly(slice(x, axis, begin, end), expected));
      }
    }
  }
}

TEST_F(PlainOps, CopiesKeepTypesOfEveryWidth) {
  const Tensor x = random.integers({3, 5});
  for (const ElementType type : {ElementType::i8, ElementType::bf16, ElementType::i32, ElementType::i64}) {
    const Tensor copy = slice(transpose(convert(x, type)), -1, 0, 3);
    EXPECT_EQ(copy.type(), type);
    EXPECT_TRUE(is_exactly(copy, reference::transpose(Array{x}, 0, 1)));
  }
}

TEST_F(PlainOps, NameOperandsThatDoNotFit) {
  const Tensor x = random.reals({2, 3});
  EXPECT_THAT([&] { add(x, floats({1, 2})); }, fails(invalid_argument, "add", "[2, 3]", "[2]", "broadcast"));
  EXPECT_THAT([&] { multiply(x, floats({})); }, fails(invalid_argument, "multiply", "[0]", "broadcast"));
  EXPECT_THAT([&] { sum(x, 2); }, fails(invalid_argument, "sum", "no axis 2"));
  EXPECT_THAT([&] { transpose(floats({1})); }, fails(invalid_argument, "transpose", "no axis -2"));
  EXPECT_THAT([&] { slice(x, 1, 2, 4); }, fails(invalid_argument, "slice", "[2, 4)", "[2, 3]"));
  EXPECT_THAT([&] { slice(x, 1, 2, 1); }, fails(invalid_argument, "slice", "[2, 1)"));
  EXPECT_THAT([&] { slice(x, 1, -1, 1); }, fails(invalid_argument, "slice", "[-1, 1)"));
  EXPECT_THAT([&] { reshape(x, {4, 2}); }, fails(invalid_argument, "reshape", "[2, 3]", "[4, 2]"));
}

TEST_F(PlainOps, NameATypeWithoutAKernel) {
  EXPECT_THAT([] { add(indices({1}), indices({1})); }, fails(unsupported, "add", "i32", "cpu:0"));
  EXPECT_THAT([] { transpose(Tensor::zeros({2, 2}, ElementType::f4_e2m1)); }, fails(unsupported, "transpose", "f4"));
}

TEST_F(PlainOps, RunFromSeveralThreadsAtOnce) {
  const CpuThreads threads{3};
  const Tensor x = random.integers({40, 500});
  const Array expected = reference::add(Array{x}, Array{x});
  run_together(4, [&](int /*thread*/) {
    for (int i = 0; i < 5; ++i) EXPECT_TRUE(is_exactly(x + x, expected));
  });
}

}  // namespace
}  // namespace ingot::test
