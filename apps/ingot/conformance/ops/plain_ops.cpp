#include <limits>
#include <utility>

#include "conformance/ops/fixture.hpp"
#include "conformance/ops/reference.hpp"

namespace ingot::conformance {
namespace {

using enum ErrorCode;
using PlainOps = OpFixture;

INGOT_CHECK(PlainOps, AddAndMultiplyBroadcastAsInNumpy) {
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
    if (is_quick() && first.count() > 100) continue;
    const Note note{to_string(first) + " and " + to_string(second)};
    const Tensor a = random.integers(first);
    const Tensor b = random.integers(second);
    const Array total = reference::add(Array{a}, Array{b});
    expect_exactly(a + b, total);
    expect_exactly(b + a, total);
    expect_exactly(a * b, reference::multiply(Array{a}, Array{b}));
  }
}

INGOT_CHECK(PlainOps, FunctionsReachTheirLimits) {
  const Tensor far = floats({-infinity, -200, 200, infinity});
  expect_equal(ingot::exp(far).to_vector(), {0, 0, infinity, infinity});
  expect_equal(ingot::tanh(far).to_vector(), {-1, -1, 1, 1});
  expect_equal(ingot::sigmoid(far).to_vector(), {0, 0, 1, 1});
  expect_equal(softplus(floats({-1e30F, 200, 1e30F})).to_vector(), {0, 200, 1e30F});
  expect_equal(clamp(floats({-1e30F, 1, nan, 1e30F}), -std::numeric_limits<float>::infinity(), 2).to_vector(),
               {-1e30F, 1, nan, 2});
  expect_equal(ingot::log(floats({-1, 0, infinity})).to_vector(), {nan, -infinity, infinity});
  expect_equal(ingot::sqrt(floats({-1, 0, infinity})).to_vector(), {nan, 0, infinity});
}

INGOT_CHECK(PlainOps, SumReducesEveryAxisOrOne) {
  const CpuThreads threads{3};
  for (const Shape& shape : cases<Shape>({Shape{}, {1}, {2, 0, 3}, {2, 3, 5}, {3, 43, 131}}, {{2, 0, 3}, {2, 3, 2}})) {
    const Tensor x = random.integers(shape);
    expect_exactly(sum(x), reference::sum(Array{x}));
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const Array expected = reference::sum(Array{x}, axis);
      expect_exactly(sum(x, axis), expected);
      expect_exactly(sum(x, axis - shape.rank()), expected);
    }
  }
}

INGOT_CHECK(PlainOps, SumKeepsSmallTermsBesideALargeOne) {
  std::vector<float> terms(1025, 1);
  terms.front() = 0x1p24F;
  expect_equal(sum(floats(terms)).to_vector(), {0x1p24F + 1024});
}

INGOT_CHECK(PlainOps, SumKeepsAnInfiniteTerm) {
  std::vector<float> terms(1025, 1);
  terms[500] = -std::numeric_limits<float>::infinity();
  expect_equal(sum(floats(terms)).to_vector(), {terms[500]});
}

INGOT_CHECK(PlainOps, TransposeSwapsAnyTwoAxes) {
  for (const Shape& shape : cases<Shape>({{2, 3, 1, 5}, {2, 0, 3}, {131, 129}}, {{2, 3, 1, 5}})) {
    const Tensor x = random.integers(shape);
    for (int first = 0; first < shape.rank(); ++first) {
      for (int second = 0; second <= first; ++second) {
        expect_exactly(transpose(x, first, second), reference::transpose(Array{x}, first, second));
      }
    }
    expect_exactly(transpose(x), reference::transpose(Array{x}, shape.rank() - 2, shape.rank() - 1));
  }
}

INGOT_CHECK(PlainOps, SliceCopiesAnyRangeOfAnAxis) {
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
        expect_exactly(slice(x, axis, begin, end), expected);
      }
    }
  }
}

INGOT_CHECK(PlainOps, CopiesKeepTypesOfEveryWidth) {
  const Tensor x = random.integers({3, 5});
  for (const ElementType type : {ElementType::i8, ElementType::bf16, ElementType::i32, ElementType::i64}) {
    const Tensor copy = slice(transpose(convert(x, type)), -1, 0, 3);
    expect_equal(copy.type(), type);
    expect_exactly(copy, reference::transpose(Array{x}, 0, 1));
  }
}

INGOT_CHECK(PlainOps, NameOperandsThatDoNotFit) {
  const Tensor x = random.reals({2, 3});
  expect_error([&] { add(x, floats({1, 2})); }, invalid_argument, {"add", "[2, 3]", "[2]", "broadcast"});
  expect_error([&] { multiply(x, floats({})); }, invalid_argument, {"multiply", "[0]", "broadcast"});
  expect_error([&] { sum(x, 2); }, invalid_argument, {"sum", "no axis 2"});
  expect_error([&] { transpose(floats({1})); }, invalid_argument, {"transpose", "no axis -2"});
  expect_error([&] { slice(x, 1, 2, 4); }, invalid_argument, {"slice", "[2, 4)", "[2, 3]"});
  expect_error([&] { slice(x, 1, 2, 1); }, invalid_argument, {"slice", "[2, 1)"});
  expect_error([&] { slice(x, 1, -1, 1); }, invalid_argument, {"slice", "[-1, 1)"});
  expect_error([&] { reshape(x, {4, 2}); }, invalid_argument, {"reshape", "[2, 3]", "[4, 2]"});
}

INGOT_CHECK(PlainOps, NameATypeWithoutAKernel) {
  expect_error([] { add(indices({1}), indices({1})); }, unsupported, {"add", "i32", device().id()});
  expect_error([] { transpose(Tensor::zeros({2, 2}, ElementType::f4_e2m1)); }, unsupported, {"transpose", "f4"});
}

INGOT_FULL_CHECK(PlainOps, RunFromSeveralThreadsAtOnce) {
  const CpuThreads threads{3};
  const Tensor x = random.integers({40, 500});
  const Array expected = reference::add(Array{x}, Array{x});
  on_threads(4, [&](int /*thread*/) {
    for (int i = 0; i < 5; ++i) expect_exactly(x + x, expected);
  });
}

}  // namespace
}  // namespace ingot::conformance
