// Attention over a cache of 8 bits, against that over one of f32, which attention.cpp holds to the definition.
#include <numeric>

#include "conformance/ops/fixture.hpp"

namespace ingot::conformance {
namespace {

struct ByteCacheKernel : OpFixture {
  /// Returns the largest difference in the results of some runs of tokens, whose values lie within ±1.
  double largest_error(std::int64_t size, const std::vector<std::int64_t>& runs, float outlier = 0) {
    const std::int64_t capacity = std::reduce(runs.begin(), runs.end());
    const KvCache exact{{capacity, 2, size, ElementType::f32}};
    const KvCache rounded{{capacity, 2, size, ElementType::i8}};
    std::vector<float> shift(size);
    shift[1] = outlier;
    double largest = 0;
    std::int32_t first = 0;
    for (const std::int64_t tokens : runs) {
      std::vector<std::int32_t> positions(tokens);
      std::iota(positions.begin(), positions.end(), std::exchange(first, first + static_cast<std::int32_t>(tokens)));
      const Tensor queries = random.reals({tokens, 4, size});
      const Tensor keys = random.reals({tokens, 2, size}) + floats(shift);
      const Tensor values = random.reals({tokens, 2, size});
      const auto attend = [&](const KvCache& cache) {
        return attention(queries, keys, values, indices(positions), cache);
      };
      for (const float error : (attend(rounded) - attend(exact)).to_vector())
        largest = std::abs(error) <= largest ? largest : std::abs(error);
    }
    return largest;
  }
};

// A value errs by up to 1/254, and its weight and scores by as much again, through 8 bits and through bf16.
INGOT_CHECK(ByteCacheKernel, IsAsNearToFloatsAsItsStepsAllow) {
  for (const std::int64_t size : cases({3, 64, 136}, {6})) {
    const Note note{fmt::format("heads of {}", size)};
    const double error =
        largest_error(size, is_quick() ? cases({}, {2, 1}) : cases({5, 1, device() == Device::cpu() ? 130 : 3, 1}, {}));
    expect(error > 1e-4 && error < 0.015, "the error is that of 8 bits");
  }
}

// With one scale for such a key as it is, its other elements would have steps of 1/3, and the error would be over 0.04.
INGOT_FULL_CHECK(ByteCacheKernel, SpreadsALargeElementOfTheKeysOverTheirHead) {
  expect(largest_error(64, {8}, 40) < 0.03, "the other elements keep their precision");
}

}  // namespace
}  // namespace ingot::conformance
